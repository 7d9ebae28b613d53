"""Reads texts: their concept scores, whether they are on topic, and their concept embeddings."""

from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array, logit
from icem_guard.compute.graphs import Graph
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Parts, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import statements_of
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.evidence import find_evidence
from icem_guard.reading.pooling import highest_window, pool_windows


def read_vectors(parts: Parts, concept_layer: Graph, vectors: Array, counts: Sequence[int]) -> Reading:
    """From the encoder's vector of each window, and the number of windows in each text."""
    pairs, logits = concept_layer(vectors)
    embeddings, logits = pool_windows(pairs, logits, counts)
    # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
    margins = np.einsum("wd,d->w", vectors, parts.weights["topic.weights"]) + parts.weights["topic.bias"]
    on_topic = highest_window(margins, counts) >= 0
    return Reading.of(parts.manifest.concepts.scores(logits), on_topic=on_topic, embeddings=embeddings)


class Reader:
    """An annotator, if there is one, gives the scores. A model that was never trained has nothing else."""

    def __init__(
        self,
        parts: Parts,
        annotator: Annotator | None,
        encoder: Encoder | None = None,
        concept_layer: Graph | None = None,
    ) -> None:
        self._parts, self._concept_layer = parts, concept_layer
        self.annotator, self.encoder = annotator, encoder

    def read(self, texts: Sequence[str]) -> Reading:
        if self.encoder is None or self._concept_layer is None:
            return Reading.of(self.scores(texts))
        windows = self.encoder.windows(texts)
        vectors = self.encoder.embed(windows.tokens)
        reading = read_vectors(self._parts, self._concept_layer, vectors, windows.counts)
        return reading._replace(scores=self.scores(texts)) if self.annotator else reading

    def scores(self, texts: Sequence[str]) -> Array:
        if self.annotator is None:
            return self.read(texts).scores
        answers = self.annotator.score([(text, statements_of(self._parts.task)) for text in texts])
        for answer in answers:
            if isinstance(answer, ICEMError):
                raise answer
        return self._parts.manifest.concepts.scores(logit(np.array(answers)))

    def with_evidence(self, text: str, found: Array, prediction: Prediction) -> Prediction:
        """`found` is the text's own scores: a concept that only a person made true has no evidence."""
        true = {
            name: column
            for column, name in enumerate(self._parts.task.concepts)
            if min(prediction.concepts[name], found[column]) > TRUE_ABOVE
        }
        return prediction.model_copy(update={"evidence": find_evidence(text, true, self.scores)})

    def count_trained_on(self, texts: list[str]) -> int:
        return int(np.isin(text_marks(texts), self._parts.weights.get("memory.texts", [])).sum())
