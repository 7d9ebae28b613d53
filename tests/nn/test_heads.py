import json

import pytest
import torch

from icem_guard import ICEM
from icem_guard.logic.decider import Choice
from icem_guard.nn.embeddings import EMBEDDING_SIZE
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads import HEADS
from icem_guard.nn.heads.base import Head
from tests.support import SAMPLES, TICKETS, ticket_rows


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize(("concepts", "labels"), [(1, 2), (5, 4)])
def test_heads_learn_with_any_number_of_concepts_and_labels(name, concepts, labels):
    torch.manual_seed(0)
    head, truth = HeadNetwork(HEADS[name], concepts, labels).eval(), torch.arange(8) % labels
    inputs = torch.randn(8, concepts, 2 * EMBEDDING_SIZE), torch.rand(8, concepts).round()
    optimizer = torch.optim.Adam(head.parameters(), lr=0.02)
    for _ in range(80):
        optimizer.zero_grad()
        head.kind.loss(head(*inputs), truth).mean().backward()
        optimizer.step()
    assert (head(*inputs)[0].argmax(dim=1) == truth).sum() >= 7


@pytest.mark.parametrize("name", ["rule", "linear"])
def test_a_version_1_head_decides_as_it_did(name):
    model = ICEM.load(SAMPLES / f"{name}-v1", device="cpu")
    for text, expected in json.loads((SAMPLES / f"{name}-v1-predictions.json").read_bytes()).items():
        made = model.predict(text).model_dump(mode="json")
        for field in ("label", "rule", "rivals", "fingerprint"):
            assert made[field] == expected[field]
        assert made["confidence"] == pytest.approx(expected["confidence"], abs=2e-3)
        for field in ("weights", "bias", "score") if expected["equation"] else ():
            assert made["equation"][field] == pytest.approx(expected["equation"][field], abs=2e-3)


class Bottleneck(Head):
    title = "The concept scores alone"

    @staticmethod
    def perceptrons(concepts):
        return {"label": concepts}

    @staticmethod
    def forward(perceptrons, pairs, scores):
        return (perceptrons["label"](scores),)

    @staticmethod
    def loss(outputs, labels):
        return torch.nn.functional.cross_entropy(outputs[0], labels, reduction="none")

    def choose(self, concepts, outputs, book):
        return Choice(*max(self.chances(outputs[0]).items(), key=lambda pair: pair[1]))


@pytest.mark.slow
def test_a_new_head_needs_only_its_class_and_a_line_in_the_table(monkeypatch, tmp_path):
    from icem_guard.training import settings

    class Settings(settings.Settings):
        head: str  # The real one took its choices from the table on import.

    monkeypatch.setitem(HEADS, "bottleneck", Bottleneck)
    monkeypatch.setattr(settings, "Settings", Settings)
    ICEM.train(TICKETS, ticket_rows(), head="bottleneck", tune=False, epochs=60).save(tmp_path / "model")
    model = ICEM.load(tmp_path / "model")
    assert (model.head, model.predict("The server is down.").label) == ("bottleneck", "urgent")
    assert model.counterfactual("The server is down.").prediction.label == "routine"
