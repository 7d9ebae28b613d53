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


def leaky_texts(count):
    """The label is `first & ~second`, and every embedding gives it away."""
    truths = torch.rand(count, 2).round()
    labels = (truths[:, 0] * (1 - truths[:, 1])).long()
    pairs = 0.1 * torch.randn(count, 2, 2 * EMBEDDING_SIZE)
    pairs[:, :, ::8] += 2 * labels[:, None, None] - 1
    pairs[:, :, 1] = 1  # the true one
    pairs[:, 0, 2::EMBEDDING_SIZE] = 1  # the first concept's
    return pairs, truths, labels


def trained_on_leaky_texts(name):
    torch.manual_seed(0)
    head = HeadNetwork(HEADS[name], 2, 2)
    optimizer = torch.optim.Adam(head.parameters(), lr=0.01)
    for _ in range(250):
        pairs, truths, labels = leaky_texts(64)
        optimizer.zero_grad()
        head.kind.loss(head(pairs, truths), labels).mean().backward()
        optimizer.step()
    return head.eval()


@pytest.mark.parametrize("name", HEADS)
def test_set_concepts_decide_though_the_embeddings_carry_another_label(name):
    (pairs, _, _), (_, truths, labels) = leaky_texts(100), leaky_texts(100)
    assert trained_on_leaky_texts(name)(pairs, truths)[0].argmax(dim=1).tolist() == labels.tolist()


def test_a_rule_cites_both_of_two_concepts_and_only_one_labels_rule_holds():
    pairs, truths, labels = leaky_texts(100)
    log_odds, polarity, relevance, _ = trained_on_leaky_texts("rule")(pairs, truths)
    assert (relevance[labels == 1, :, 1] > 0.5).all()
    assert (polarity[labels == 1, :, 1] > 0.5).unique(dim=0).tolist() == [[True, False]]
    assert (log_odds > 0).tolist() == [[label == 0, label == 1] for label in labels.tolist()]


def test_a_rule_is_the_same_for_any_score_on_the_same_side_of_the_line():
    torch.manual_seed(0)
    head, pairs, scores = HeadNetwork(HEADS["rule"], 2, 2).eval(), leaky_texts(50)[0], torch.rand(50, 2)
    assert all(map(torch.equal, head(pairs, scores), head(pairs, scores.round())))


@pytest.mark.parametrize("name", ["rule-v1", "linear-v1", "rule-v3"])
def test_a_saved_head_decides_as_it_did(name):
    model = ICEM.load(SAMPLES / name, device="cpu")
    for text, expected in json.loads((SAMPLES / f"{name}-predictions.json").read_bytes()).items():
        made = model.predict(text).model_dump(mode="json")
        for field in ("label", "rule", "rivals", "fingerprint"):
            assert made[field] == expected[field]
        assert made["confidence"] == pytest.approx(expected["confidence"], abs=2e-3)
        for field in ("weights", "bias", "score") if expected["equation"] else ():
            assert made["equation"][field] == pytest.approx(expected["equation"][field], abs=2e-3)


def test_a_version_1_rule_head_keeps_its_formula_through_corrections_and_saving(tmp_path):
    model = ICEM.load(SAMPLES / "rule-v1", device="cpu").learn(ticket_rows()[:2])
    model.save(tmp_path)
    assert ICEM.load(tmp_path, device="cpu").decider.head.__class__.__name__ == "EarlierRuleHead"
    assert str(model.predict("The web server is down.").rule) == "outage => urgent"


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
