"""L-ICEM (equation 3): writes one linear equation over the concept scores for each label and text."""

from collections.abc import Mapping, Sequence

from icem_guard.compute.arrays import Array
from icem_guard.logic.calibration import DECIMALS
from icem_guard.logic.decider import Book, Choice
from icem_guard.logic.results import Equation
from icem_guard.nn.embeddings import EMBEDDING_SIZE, mix
from icem_guard.nn.heads.network import NetworkHead
from icem_guard.nn.layers import Layer, Tensor, perceptron, sigmoid


class LinearHead(NetworkHead):
    title = "An equation"
    writes = "an equation"

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"favour": EMBEDDING_SIZE, "oppose": EMBEDDING_SIZE, "bias": concepts * EMBEDDING_SIZE}

    @staticmethod
    def forward(layer: Layer, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        embeddings = mix(pairs, scores)
        favour, oppose = (sigmoid(perceptron(layer, side, embeddings)) for side in ("favour", "oppose"))
        weights = favour - oppose
        bias = sigmoid(perceptron(layer, "bias", embeddings.reshape(len(pairs), -1)))  # (batch, label)
        return (weights * scores[:, :, None]).sum(1) + bias, weights, bias

    @staticmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        totals, weights, bias = outputs
        # The bias sees everything. Unless it costs something, it decides and the terms explain nothing.
        opacity = 0.3 * bias.square().mean(dim=1) + 0.02 * weights.abs().mean(dim=(1, 2))
        return cross_entropy(2 * totals, labels, reduction="none") + opacity

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice:
        logits, weights, bias = outputs
        chances, scaling = self.chances(logits), self.network.labels
        label = max(chances, key=chances.__getitem__)
        column = self.task.labels.index(label)
        terms = {
            name: round(weight, DECIMALS)
            for name, weight in zip(concepts, weights[:, column].tolist(), strict=True)
        }
        # Calibration moves each label's threshold. That is part of the score, so it joins the bias.
        offset = round(float(bias[column]) + scaling.shift[column] / scaling.scale[column], DECIMALS)
        score = offset + sum(weight * concepts[name] for name, weight in terms.items())
        equation = Equation(label=label, weights=terms, bias=offset, score=score)
        return Choice(label, chances[label], equation=equation)
