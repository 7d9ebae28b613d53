"""From texts to concepts. A concept is as true of a text as of its truest sentence."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array, logit
from icem_guard.compute.devices import in_batches
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Parts, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Span
from icem_guard.logic.task import statements_of
from icem_guard.nn.attention import attend, attention_shares
from icem_guard.nn.embeddings import embed
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.annotators.speaker import shown_to_annotator
from icem_guard.reading.clauses import Scored, telling_clauses
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.evidence import find_evidence
from icem_guard.reading.language import english_share
from icem_guard.reading.passages import Cut, Cutter
from icem_guard.reading.pooling import highest_window, mean_window
from icem_guard.reading.topic_test import on_topic


class Encoded(NamedTuple):
    """What one pass gives, for each window of some texts."""

    cut: Cut
    vectors: Array
    logits: Array  # (window, concept)
    token_parts: Sequence[Array]  # (token, concept), without the tokens that open every window


class Reader:
    """An annotator, if there is one, gives the scores. A model that was never trained has nothing else."""

    # The (concept, width) array that multiplies `features`.
    corrected_weights: ClassVar[str] = "attention.weights"

    def __init__(self, parts: Parts, annotator: Annotator | None, encoder: Encoder | None = None) -> None:
        self.parts, self.annotator, self.encoder = parts, annotator, encoder
        self._cutter = encoder and Cutter(encoder.windows, parts.manifest.english_only)

    def read(self, texts: Sequence[str]) -> Reading:
        return self.read_encoded(texts)[0]

    def read_encoded(self, texts: Sequence[str]) -> tuple[Reading, Encoded | None]:
        if self.encoder is None:
            return Reading.of(self.scores(texts), legible=self._legible(texts)), None
        encoded = self.encode(texts)
        return self.reading_of(encoded, self.scores(texts) if self.annotator else self._own(encoded)), encoded

    def scores(self, texts: Sequence[str]) -> Array:
        if self.annotator is None:
            return self._own(self.encode(texts))
        task = self.parts.task
        answers = self.annotator.score(
            [(shown_to_annotator(task.speaker, text), statements_of(task)) for text in texts]
        )
        for answer in answers:
            if isinstance(answer, ICEMError):
                raise answer
        return self.parts.manifest.concepts.scores(logit(np.array(answers)))

    def encode(self, texts: Sequence[str]) -> Encoded:
        assert self.encoder is not None and self._cutter is not None
        cut, encoder, layer = self._cutter(texts), self.encoder, self.parts.group("attention")

        def run(batch: Sequence[Sequence[int]]) -> list[tuple[Array, Array, Array]]:
            vectors, states, mask = encoder.run_tokens([list(tokens) for tokens in batch])
            logits, parts = attend(layer, states, mask.astype(np.float32))
            return list(zip(vectors, logits, parts[:, len(encoder.windows.opening) :], strict=True))

        # Signatures and quoted threads repeat themselves.
        distinct = list(dict.fromkeys(map(tuple, cut.windows.tokens)))
        outcomes = in_batches(run, distinct, list(map(len, distinct)), encoder.device)
        by_tokens = dict(zip(distinct, outcomes, strict=True))
        vectors, logits, token_parts = zip(
            *(by_tokens[tuple(each)] for each in cut.windows.tokens), strict=True
        )
        return Encoded(cut, np.stack(vectors), np.stack(logits), token_parts)

    def reading_of(self, encoded: Encoded, scores: Array) -> Reading:
        parts, cut = self.parts, encoded.cut
        fields, means = {}, mean_window(encoded.vectors, cut.windows.counts)
        if layer := parts.group("concepts"):
            fields["embeddings"] = embed(layer, means)
        if black_box := parts.group("black_box"):
            votes = np.einsum("td,ld->tl", means, black_box["weights"]) + black_box["bias"]
            fields["black_box"] = votes.argmax(axis=1)
        topical = on_topic(parts, encoded.vectors, cut.windows, scores)
        return Reading.of(scores, on_topic=topical, legible=cut.legible, **fields)

    def features(self, encoded: Encoded) -> Array:
        """(window, concept, width): what each concept's logit is linear in."""
        assert self.encoder is not None
        encoder, windows = self.encoder, encoded.cut.windows.tokens

        def run(batch: Sequence[list[int]]) -> list[Array]:
            _, states, mask = encoder.run_tokens(batch)
            return list(attention_shares(self.parts.group("attention"), states, mask).swapaxes(1, 2) @ states)

        return np.stack(in_batches(run, windows, list(map(len, windows)), encoder.device))

    def evidence(
        self, texts: Sequence[str], lines: Array, encoded: Encoded | None
    ) -> list[dict[str, list[Span]]]:
        """The spans that hold each concept above its (text, concept) line. A line of 1 asks for none."""
        names = list(self.parts.task.concepts)
        if self.annotator or encoded is None:
            found = find_evidence(texts, lines, self.scores)
        else:
            found = telling_clauses(
                texts, lines, self._scored(encoded), lambda rest: self._scored(self.encode(rest))
            )
        return [{names[column]: spans for column, spans in each.items()} for each in found]

    def was_trained_on(self, texts: list[str]) -> Array:
        return np.isin(text_marks(texts), self.parts.weights.get("memory.texts", []))

    def was_labelled(self, texts: list[str]) -> Array:
        return np.isin(text_marks(texts), self.parts.weights.get("memory.labelled", []))

    def _own(self, encoded: Encoded) -> Array:
        return self.parts.manifest.concepts.scores(highest_window(encoded.logits, encoded.cut.windows.counts))

    def _scored(self, encoded: Encoded) -> Scored:
        return Scored(encoded.cut, self.parts.manifest.concepts.scores(encoded.logits), encoded.token_parts)

    def _legible(self, texts: Sequence[str]) -> Array:
        return np.array([english_share(text) if self.parts.manifest.english_only else 1.0 for text in texts])
