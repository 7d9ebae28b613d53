"""Reads whole texts in windows, as the paper's heads, annotators and version 1 models do."""

from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array, logit
from icem_guard.compute.graphs import Graph
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Parts, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction, Span
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import statements_of
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.annotators.speaker import spoken_by
from icem_guard.reading.cleaning import as_seen, visible
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.evidence import find_evidence_in_each
from icem_guard.reading.language import english_share
from icem_guard.reading.pooling import highest_window, pool_windows
from icem_guard.reading.subjects import margins


def read_vectors(parts: Parts, concept_layer: Graph, vectors: Array, counts: Sequence[int]) -> Reading:
    """From the encoder's vector of each window, and the number of windows in each text."""
    pairs, logits = concept_layer(vectors)
    embeddings, logits = pool_windows(pairs, logits, counts)
    on_topic = highest_window(margins(parts.group("topic"), vectors), counts) >= 0
    return Reading.of(parts.manifest.concepts.scores(logits), on_topic=on_topic, embeddings=embeddings)


def with_spans(prediction: Prediction, spans: dict[str, Span]) -> Prediction:
    """A concept has evidence only if the text made it true, and no person has made it false."""
    evidence = {name: span for name, span in spans.items() if prediction.concepts[name] > TRUE_ABOVE}
    return prediction.model_copy(update={"evidence": evidence})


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
            reading = Reading.of(self.scores(texts))
        else:
            windows = self.encoder.windows(list(map(as_seen, texts)))
            vectors = self.encoder.embed(windows.tokens)
            reading = read_vectors(self._parts, self._concept_layer, vectors, windows.counts)
            reading = reading._replace(scores=self.scores(texts)) if self.annotator else reading
        if self._parts.manifest.english_only:
            return reading._replace(legible=np.array([english_share(text) for text in texts]))
        return reading

    def read_with_evidence(self, texts: Sequence[str]) -> tuple[Reading, list[dict[str, Span]]]:
        """With each text, the span of each concept that is true of it."""
        reading = self.read(texts)
        return reading, self._evidence(texts, reading.scores)

    def scores(self, texts: Sequence[str]) -> Array:
        if self.annotator is None:
            return self.read(texts).scores
        task = self._parts.task
        answers = self.annotator.score(
            [(spoken_by(task.speaker, as_seen(text)), statements_of(task)) for text in texts]
        )
        for answer in answers:
            if isinstance(answer, ICEMError):
                raise answer
        return self._parts.manifest.concepts.scores(logit(np.array(answers)))

    def with_evidence(self, text: str, found: Array, prediction: Prediction) -> Prediction:
        """For a text that was read earlier, with the scores `found`."""
        return with_spans(prediction, self._evidence([text], found[None])[0])

    def count_trained_on(self, texts: list[str]) -> int:
        return int(np.isin(text_marks(texts), self._parts.weights.get("memory.texts", [])).sum())

    def was_labelled(self, texts: list[str]) -> Array:
        return np.isin(text_marks(texts), self._parts.weights.get("memory.labelled", []))

    def _evidence(self, texts: Sequence[str], found: Array) -> list[dict[str, Span]]:
        names, seen = self._parts.task.concepts, [visible(text).excerpt for text in texts]
        true = [{name: at for at, name in enumerate(names) if row[at] > TRUE_ABOVE} for row in found]
        evidence = find_evidence_in_each([each.text for each in seen], true, self.scores)
        return [
            {name: each.source(*span) for name, span in spans.items()}
            for each, spans in zip(seen, evidence, strict=True)
        ]
