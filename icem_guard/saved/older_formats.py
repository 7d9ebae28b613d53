"""What only earlier folders need: any of version 1, and those with the paper's heads before version 4."""

from collections.abc import Mapping, Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.logic.decider import Book, Choice, Decider
from icem_guard.logic.parts import Parts
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Span
from icem_guard.logic.tally import holds_on
from icem_guard.nn.embeddings import EMBEDDING_SIZE, embed, mix
from icem_guard.nn.heads.base import Head
from icem_guard.nn.heads.linear import LinearHead
from icem_guard.nn.heads.network import NetworkHead
from icem_guard.nn.heads.rule import RuleHead
from icem_guard.nn.heads.rulebook.learning import mend_list
from icem_guard.nn.layers import Layer, Tensor, dense, perceptron, sigmoid
from icem_guard.nn.logic import rule_log_odds
from icem_guard.reading.cleaning import as_seen
from icem_guard.reading.passages import Cut
from icem_guard.reading.pooling import highest_window, mean_window
from icem_guard.reading.reader import Encoded, Reader
from icem_guard.reading.topic_test import margins


def classes_for(parts: Parts) -> tuple[type[Reader], type[Head]] | None:
    if parts.manifest.network is None or parts.group("attention"):
        return None
    rule = CompetingRuleHead if parts.manifest.format_version < 3 else RuleHead
    heads: dict[str, type[Head]] = {"rulebook": Selector, "rule": rule, "linear": LinearHead}
    return WindowReader, heads[parts.manifest.network.head]


class WindowReader(Reader):
    """Reads whole windows, and scores each concept on its embeddings."""

    corrected_weights = "concepts.corrections"

    def encode(self, texts: Sequence[str]) -> Encoded:
        assert self.encoder is not None
        windows, layer = self.encoder.windows(list(map(as_seen, texts))), self.parts.group("concepts")
        vectors = self.encoder.embed(windows.tokens)
        logits = dense(layer, "score", embed(layer, vectors))[:, :, 0]
        if "corrections" in layer:
            logits = logits + vectors[:, : len(layer["mean"])] @ layer["corrections"].T
        return Encoded(Cut(windows, [], self._legible(texts)), vectors, logits, [])

    def features(self, encoded: Encoded) -> Array:
        vectors = encoded.vectors[:, None, : len(self.parts.weights["concepts.mean"])]
        return vectors.repeat(len(self.parts.task.concepts), axis=1)

    def reading_of(self, encoded: Encoded, scores: Array) -> Reading:
        counts, parts = encoded.cut.windows.counts, self.parts
        return Reading.of(
            scores,
            on_topic=highest_window(margins(parts.group("topic"), encoded.vectors), counts) >= 0,
            embeddings=mean_window(embed(parts.group("concepts"), encoded.vectors), counts),
            legible=encoded.cut.legible,
        )

    def evidence(
        self, texts: Sequence[str], lines: Array, encoded: Encoded | None
    ) -> list[dict[str, list[Span]]]:
        return super().evidence(texts, lines, None)


class CompetingRuleHead(RuleHead):
    """It reads soft scores, and its concepts compete for relevance."""

    @staticmethod
    def forward(layer: Layer, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        embeddings = mix(pairs, scores)
        polarity = sigmoid(perceptron(layer, "polarity", embeddings))
        interest = perceptron(layer, "relevance", embeddings)
        # With no rival to beat, a lone concept would be stuck at one half.
        relevance = sigmoid(interest - interest.mean(1)[:, None]) + 0.5 * (scores.shape[1] == 1)
        return rule_log_odds(scores, polarity, relevance), polarity, relevance


class Selector(NetworkHead):
    """Chooses among the book's rules that hold. It only scores the labels, and cannot give one by itself."""

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"prefer": concepts * EMBEDDING_SIZE}

    @staticmethod
    def forward(layer: Layer, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (perceptron(layer, "prefer", mix(pairs, scores).reshape(len(pairs), -1)),)

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice | None:
        holding = [rule for rule in book if rule.holds(concepts)]
        if not holding:
            return None
        rule, chance = self.likeliest(holding, outputs[0])
        rivals = [other for other in holding if other.label != rule.label]
        return Choice(rule.label, chance, rule, book[rule], rivals)

    def mend(self, decider: Decider, reading: Reading, labels: Array, seed: int, progress: Progress) -> Parts:
        """The network learns each label, and the book gains a rule for it where none holds."""
        lacking, book = np.ones(len(labels), dtype=bool), self.parts.manifest.book
        for rule in decider.learned:
            lacking &= ~holds_on(rule, reading.scores, self.task) | (
                labels != self.task.labels.index(rule.label)
            )
        gained = mend_list(decider, reading.scores[lacking], labels[lacking]) if lacking.any() else []
        parts = super().mend(decider, reading, labels, seed, progress)
        return parts.updated(book=list(dict.fromkeys([*book, *gained])))
