"""The one costly step: tuning an encoder, and embedding every text with it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from benchmarks.paper.corpora import TEST, VALIDATION, Corpus
from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import digest
from icem_guard.compute.devices import seeded
from icem_guard.compute.files import replacing
from icem_guard.compute.progress import Bars
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import EncoderSpec, Weights, weights_digest
from icem_guard.reading.cleaning import as_seen
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.cache import embedder
from icem_guard.reading.encoders.choice import choose_encoder
from icem_guard.reading.encoders.windows import Windower
from icem_guard.training.encoder_tuning import tune_encoder
from icem_guard.training.features import embed_all
from icem_guard.training.loop import Targets
from icem_guard.training.topic import background_texts


@dataclass(frozen=True)
class Embedded:
    spec: EncoderSpec
    width: int | None
    vectors: Array  # one for each window
    counts: Array  # each text's windows
    background: Array
    tuning_minutes: Array | None = None  # of processor time
    texts_per_second: Array | None = None  # of processor time, on the test file

    @property
    def costs(self) -> dict[str, float]:
        measured = {"tuning_minutes": self.tuning_minutes, "texts_per_second": self.texts_per_second}
        return {name: float(value[0]) for name, value in measured.items() if value is not None}

    def select(self, rows: Array) -> tuple[Array, list[int]]:
        """The windows of the texts that a mask marks, and how many each has."""
        return self.vectors[rows.repeat(self.counts)], self.counts[rows].tolist()


def tuned(
    corpus: Corpus, concepts: Array, encoder: str, epochs: int | None, device: str, folder: Path
) -> Embedded:
    """As training tunes it, on the labels and these concepts. Test rows pass through the saved encoder."""
    seen, texts = corpus.split != TEST, list(map(as_seen, corpus.examples.texts))
    own, tested = texts[: seen.sum()], texts[seen.sum() :]
    spec, width, module = choose_encoder(encoder, own, device)

    def run() -> Weights:
        if module is None:
            raise ICEMError(f"'{encoder}' cannot be tuned. Add --frozen.")
        windower, began = Windower(module.tokenizer_json, spec), time.process_time()
        targets = Targets(corpus.labels[seen], concepts[seen], corpus.split[seen] == VALIDATION, False)
        with seeded(0, device):
            adapter, vectors = tune_encoder(module, windower(own), targets, epochs, 0, device, Bars())
        minutes, saved = (time.process_time() - began) / 60, load_encoder(spec, adapter, device)
        began = time.process_time()
        vectors = np.concatenate([vectors, embed_all(saved.embed, windower(tested), Bars())])
        return {
            "tuning_minutes": np.array([minutes]),
            "texts_per_second": np.array([len(tested) / (time.process_time() - began)]),
            "vectors": vectors,
            "counts": np.array(windower(texts).counts),
            "background": embed_all(saved.embed, windower(background_texts()), Bars()),
        }

    key = digest(encoder, epochs, weights_digest({"concepts": concepts[seen]}), texts, corpus.examples.labels)
    return Embedded(spec, width, **_kept(folder / f"tuned-{key}.safetensors", run))


def fixed(corpus: Corpus, encoder: str, adapter: Weights, device: str, folder: Path) -> Embedded:
    texts = list(map(as_seen, corpus.examples.texts))
    spec, width, _ = choose_encoder(encoder, texts[: (corpus.split != TEST).sum()], device)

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
