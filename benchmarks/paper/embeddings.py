"""The one costly step: tuning an encoder, and embedding every text with it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from benchmarks.paper.corpora import TEST, TRAIN, VALIDATION, Corpus
from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import digest
from icem_guard.compute.files import replacing
from icem_guard.compute.progress import Bars
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import EncoderSpec, Weights, weights_digest
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads.rulebook import RulebookHead
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.cache import embedder
from icem_guard.reading.encoders.choice import choose_encoder
from icem_guard.reading.encoders.windows import Windower
from icem_guard.training.features import TunedFeatures, embed_all
from icem_guard.training.loop import Schedule, Targets, Trainer
from icem_guard.training.topic import background_texts


@dataclass(frozen=True)
class Embedded:
    spec: EncoderSpec
    width: int | None
    vectors: Array  # one for each window
    counts: Array  # each text's windows
    background: Array

    def select(self, rows: Array) -> tuple[Array, list[int]]:
        """The windows of the texts that a mask marks, and how many each has."""
        return self.vectors[rows.repeat(self.counts)], self.counts[rows].tolist()


def tune(corpus: Corpus, encoder: str, epochs: int | None, device: str, folder: Path) -> Weights:
    """A LoRA adapter, trained with the concept layer and the rulebook's selector on the training file."""
    seen = corpus.split != TEST
    examples, task = corpus.examples.subset(seen), corpus.task

    def train() -> Weights:
        spec, width, module = choose_encoder(encoder, examples.texts, device)
        if module is None or width is None:
            raise ICEMError(f"'{encoder}' cannot be tuned. Add --frozen.")
        torch.manual_seed(0)
        # Dropout inside the encoder takes a third of the time on a CPU, and a short run does not overfit.
        for part in module.modules():
            if isinstance(part, torch.nn.Dropout):
                part.p = 0.0
        windows = Windower(module.tokenizer_json, spec)(examples.texts)
        features, rows = TunedFeatures(module, windows, device), np.flatnonzero(corpus.split == TRAIN)
        layer = ConceptLayer(width, len(task.concepts), dropout=0.1).to(device)
        with torch.no_grad():
            layer.standardise_on(features(np.random.default_rng(0).permutation(rows)[:256])[0])
        head = HeadNetwork(RulebookHead, len(task.concepts), len(task.labels)).to(device)
        targets = Targets(corpus.labels[seen], examples.concepts, corpus.split[seen] == VALIDATION, False)
        trainer = Trainer(features, layer, head, targets, len(task.labels))
        trainer.fit(Schedule.suited_to(len(rows), True, epochs), 0, Bars())
        return module.adapter_weights()

    key = digest(encoder, epochs, list(task.concepts), examples.texts, examples.labels)
    return _kept(folder / f"adapter-{key}.safetensors", train)


def embed(corpus: Corpus, encoder: str, adapter: Weights, device: str, folder: Path) -> Embedded:
    texts = corpus.examples.texts
    spec, width, _ = choose_encoder(encoder, corpus.examples.subset(corpus.split != TEST).texts, device)

    def run() -> Weights:
        loaded = load_encoder(spec, adapter, device)
        function = embedder(spec, adapter, loaded)
        windows = loaded.windows(texts)
        return {
            "vectors": embed_all(function, windows, Bars()),
            "counts": np.array(windows.counts),
            "background": embed_all(function, loaded.windows(background_texts()), Bars()),
        }

    key = digest(spec.model_dump(), weights_digest(adapter), texts)
    return Embedded(spec, width, **_kept(folder / f"vectors-{key}.safetensors", run))


def _kept(path: Path, make: Callable[[], Weights]) -> Weights:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # safetensors writes an array's memory as it lies, which scrambles one in column order.
        arrays = {name: np.ascontiguousarray(array) for name, array in make().items()}
        with replacing(path) as draft:
            save_file(arrays, draft)
    return load_file(path)
