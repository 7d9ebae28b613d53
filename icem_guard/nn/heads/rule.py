"""R-ICEM (equation 2): writes one rule for each label and text, and runs it on the concepts' truth values."""

from collections.abc import Mapping, Sequence

from icem_guard.compute.arrays import Array
from icem_guard.logic.decider import Book, Choice
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.nn.embeddings import EMBEDDING_SIZE, mix
from icem_guard.nn.heads.network import NetworkHead
from icem_guard.nn.layers import Layer, Tensor, library, perceptron, sigmoid
from icem_guard.nn.logic import precision_among, rule_log_odds

# In log-odds: the least relevance of a rule's leading concept, and the least truth of the rule that decides.
_SURELY_CITED, _SURELY_HOLDS = 4.0, 0.5
_PRECISE_ENOUGH = 0.6
_FAILING_COST, _RIVAL_COST, _IMPRECISION_COST, _LITERAL_COST = 2.0, 0.3, 2.0, 0.01
# Of a rule that says only what a text lacks, when the text has a concept that speaks for the label.
_EVASION_COST = 0.1


class RuleHead(NetworkHead):
    title = "A rule for each text"
    writes = "a rule"

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"polarity": EMBEDDING_SIZE, "relevance": EMBEDDING_SIZE}

    @staticmethod
    def forward(layer: Layer, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        # The rule that is shown says only true or false, so the rule that decides may know no more.
        truths = scores.round()
        embeddings = mix(pairs, truths)
        polarity = sigmoid(perceptron(layer, "polarity", embeddings))  # (batch, concept, label)
        interest = perceptron(layer, "relevance", embeddings)
        # Any number of concepts may be cited, but never none: an empty rule holds on every text.
        relevance = sigmoid(
            interest + (_SURELY_CITED - library(interest).amax(interest, 1)[:, None]).clip(min=0)
        )
        return rule_log_odds(truths, polarity, relevance), polarity, relevance, truths

    @staticmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        """Beside the label: one rule should hold and no other, and be short, and be right on other texts."""
        import torch
        from torch.nn.functional import cross_entropy, softplus

        log_odds, polarity, relevance, truths = outputs
        truest, given = log_odds.topk(2, dim=1)
        shown = torch.arange(len(labels)), slice(None), given[:, 0]
        precision = precision_among(truths, labels, polarity[shown], relevance[shown], given[:, 0])
        has_label = (labels == given[:, :1]).float()  # (text, other text): the label that the first is given
        speaks_for = has_label @ truths > has_label.mean(dim=1, keepdim=True) * truths.sum(dim=0)
        reasons = truths * speaks_for
        return (
            cross_entropy(log_odds, labels, reduction="none")
            + _FAILING_COST * (_SURELY_HOLDS - truest[:, 0]).relu()
            + _RIVAL_COST * softplus(truest[:, 1])
            + _IMPRECISION_COST * (_PRECISE_ENOUGH - precision).relu()
            + _EVASION_COST * (reasons.amax(dim=1) - (reasons * relevance[shown]).amax(dim=1))
            + _LITERAL_COST * relevance[shown].sum(dim=1)
        )

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice:
        logits, polarity, relevance = outputs[:3]
        written = list(map(self._written_rule, self.task.labels, polarity.T, relevance.T))
        holding = [rule for rule in written if rule.holds(concepts)]
        # As in the paper, a label is given even when no label's rule quite holds.
        rule, chance = self.likeliest(holding or written, logits)
        return Choice(rule.label, chance, rule, rivals=[other for other in holding if other is not rule])

    def _written_rule(self, label: str, polarity: Array, relevance: Array) -> Rule:
        relevant = relevance > TRUE_ABOVE
        relevant[relevance.argmax()] = True
        concepts = zip(self.task.concepts, (polarity > TRUE_ABOVE).tolist(), relevant, strict=True)
        return Rule(literals={name: value for name, value, cited in concepts if cited}, label=label)
