"""An entailment model: does a text bear a statement out?"""

import json
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icem_guard.compute.arrays import Array, softmax
from icem_guard.compute.caches import cached_folder, digest
from icem_guard.compute.devices import dtype_for, in_batches, pad, with_precision
from icem_guard.compute.graphs import GRAPH_VERSION, Graph, export_graph, onnx_graph, torch_graph
from icem_guard.compute.hub import Pretrained, loading
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import AnnotatorSpec
from icem_guard.reading.pooling import highest_window
from icem_guard.reading.spans import plain_tokenizer, window_ranges

if TYPE_CHECKING:
    import torch

# In a longer passage these models overlook a single sentence, and the time grows with its square.
_WINDOW = 160
_WIDEST_WINDOW = 448
_LONGEST_STATEMENT = 320


def outcomes_of(source: Pretrained) -> list[str]:
    """The model's classes, in order. An entailment model has one called `entailment`."""
    try:
        names = json.loads((source.folder / "config.json").read_bytes()).get("id2label") or {}
    except (OSError, ValueError):
        raise ICEMError(f"'{source.id}' has no readable config.json, so it is not a model.") from None
    return [names[index].lower() for index in sorted(names, key=int)]


class EntailmentModel:
    def __init__(self, source: Pretrained, device: str) -> None:
        self.spec = AnnotatorSpec(id=source.id, revision=source.revision)
        self.identity = digest(with_precision(source.identity, device), _WINDOW)
        self.outcomes = outcomes_of(source)
        if "entailment" not in self.outcomes:
            raise ICEMError(f"'{source.id}' is not an entailment model.")
        self._device, self._window = device, _WINDOW
        if device == "cpu":
            key = digest(GRAPH_VERSION, source.identity)
            folder = cached_folder("entailment", key, lambda folder: _export(source, folder))
            self._graph = onnx_graph(folder / "model.onnx")
            tokenizer_json = (folder / "tokenizer.json").read_text(encoding="utf-8")
        else:
            module, tokenizer_json = _load(source)
            self._graph = torch_graph(module.to(dtype_for(device)), device)
        self.tokenizer = plain_tokenizer(tokenizer_json)

    def running(self, graph: Graph, identity: str) -> "EntailmentModel":
        """The same reading of texts, by a network that was tuned from this one's."""
        tuned = copy(self)
        tuned._graph, tuned.identity = graph, identity
        return tuned

    def reading_whole(self) -> "EntailmentModel":
        """With windows as long as the network takes, for a text whose end may take back its start."""
        wide = copy(self)
        wide._window, wide.identity = _WIDEST_WINDOW, digest(self.identity, _WIDEST_WINDOW)
        return wide

    def score(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float] | ICEMError]:
        pairs = [(text, statement) for text, statements in questions for statement in statements]
        scores = iter(self.judge(pairs)[:, self.outcomes.index("entailment")].tolist())
        return [[next(scores) for _ in statements] for _, statements in questions]

    def judge(self, pairs: Sequence[tuple[str, str]]) -> Array:
        """For each text and statement, each outcome's probability in the window where it is highest."""
        encodings, counts = self.encode(pairs)
        if not encodings:
            return np.zeros((0, len(self.outcomes)))
        logits = in_batches(self._run, encodings, [len(encoding) for encoding in encodings], self._device)
        return np.asarray(highest_window(softmax(np.stack(logits)), counts))

    def encode(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Any], list[int]]:
        """Each window of each text joined to its statement, and how many windows each pair has."""
        passages = {text: self._windows(text) for text in {text for text, _ in pairs}}
        encodings: list[Any] = []
        for text, statement in pairs:
            if len(self.tokenizer.encode(statement)) > _LONGEST_STATEMENT:
                raise ICEMError(
                    f"'{statement[:40]}…' is too long to test: the limit is {_LONGEST_STATEMENT} tokens."
                )
            encodings += [self.tokenizer.encode(passage, statement) for passage in passages[text]]
        return encodings, [len(passages[text]) for text, _ in pairs]

    def _windows(self, text: str) -> list[str]:
        offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
        ranges = window_ranges(text, offsets, self._window)
        return [text] if len(ranges) == 1 else [text[offsets[a][0] : offsets[b - 1][1]] for a, b in ranges]

    def _run(self, encodings: Sequence[Any]) -> Array:
        return self._graph(*pair_inputs(encodings))[0]


def pair_inputs(encodings: Sequence[Any]) -> tuple[Array, Array, Array]:
    """Tokens, their mask and their segments."""
    tokens, mask = pad([encoding.ids for encoding in encodings])
    return tokens, mask, pad([encoding.type_ids for encoding in encodings])[0]


def _load(source: Pretrained) -> tuple["torch.nn.Module", str]:
    from icem_guard.reading.annotators.pair_classifier import PairClassifier

    with loading(source, "an entailment model"):
        module = PairClassifier(source.folder)
    return module, module.tokenizer.backend_tokenizer.to_str()


def _export(source: Pretrained, folder: Path) -> None:
    module, tokenizer_json = _load(source)
    # BART finds the end of its input by its closing token, so the example must be a real pair.
    examples = plain_tokenizer(tokenizer_json).encode_batch(
        [("It rained all day.", "It rained."), ("No.", "Yes.")]
    )
    tokens, mask = pad([example.ids for example in examples])
    with loading(source, "an ONNX graph"):
        export_graph(module, {"tokens": tokens, "mask": mask, "segments": 0 * mask}, 2, folder / "model.onnx")
    (folder / "tokenizer.json").write_text(tokenizer_json, encoding="utf-8")
