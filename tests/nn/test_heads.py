import json
from functools import cache

import numpy as np
import pytest

from icem_guard import ICEM, Task
from icem_guard.logic.decider import Choice, Decider
from icem_guard.logic.readings import Reading
from icem_guard.nn.embeddings import embed
from icem_guard.nn.heads import HEADS
from icem_guard.nn.heads.base import TrainingRows
from icem_guard.nn.heads.network import NetworkHead
from icem_guard.nn.layers import perceptron
from tests.support import SAMPLES, TICKETS, ticket_rows
from tests.support.lists import list_parts


def fitted(name, truths, vectors, labels):
    """A function from scores and vectors to predictions. The reader held out all of the last label."""
    concepts = {f"c{index}": "x" for index in range(truths.shape[1])}
    task = Task(name="t", labels=[f"l{label}" for label in np.unique(labels)], concepts=concepts)
    rows = TrainingRows(truths, vectors, labels, truths, labels == labels.max())
    parts = HEADS[name].fit(list_parts(task, []), rows, 0, lambda *_: None)
    decider, layer = Decider(parts, HEADS[name](parts)), parts.group("concepts")
    return lambda scores, vectors: decider.decide(
        Reading.of(scores, **({"embeddings": embed(layer, vectors)} if layer else {}))
    )


def labels_of(predictions):
    return [int(made.label[1:]) for made in predictions]


@pytest.mark.slow
@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize(("concepts", "labels"), [(1, 2), (5, 4)])
def test_heads_learn_with_any_number_of_concepts_and_labels(name, concepts, labels):
    truth = np.arange(40) % labels
    truths = np.eye(labels, concepts)[truth]
    vectors = np.random.default_rng(0).normal(size=(40, 8)).astype(np.float32)
    assert labels_of(fitted(name, truths, vectors, truth)(truths, vectors)) == truth.tolist()


def leaky_texts(count, seed):
    """The label is `c0 & ~c1`, and every vector gives it away."""
    random = np.random.default_rng(seed)
    truths = random.random((count, 2)).round()
    labels = (truths[:, 0] * (1 - truths[:, 1])).astype(int)
    return truths, (labels[:, None] + 0.1 * random.normal(size=(count, 8))).astype(np.float32), labels


@cache
def trained_on_leaky_texts(name):
    return fitted(name, *leaky_texts(400, seed=0))


@pytest.mark.slow
@pytest.mark.parametrize("name", HEADS)
def test_set_concepts_decide_though_the_embeddings_carry_another_label(name):
    (truths, _, labels), (_, others, _) = leaky_texts(100, seed=1), leaky_texts(100, seed=2)
    assert labels_of(trained_on_leaky_texts(name)(truths, others)) == labels.tolist()


@pytest.mark.slow
def test_a_rule_cites_both_of_two_concepts_and_reads_only_their_side_of_the_line():
    truths, vectors, _ = leaky_texts(100, seed=1)
    sure, doubtful = (trained_on_leaky_texts("rule")(each, vectors) for each in (truths, 0.4 + truths / 5))
    assert {str(made.rule) for made in sure if made.label == "l1"} == {"c0 & ~c1 => l1"}
    assert all(made.rule.holds(made.concepts) for made in sure)
    assert [made.rule for made in sure] == [made.rule for made in doubtful]


@pytest.mark.parametrize("name", ["rule-v1", "linear-v1", "rule-v3", "rule-v4"])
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
    assert ICEM.load(tmp_path, device="cpu").decider.head.__class__.__name__ == "CompetingRuleHead"
    assert str(model.predict("The web server is down.").rule) == "outage => urgent"


class Bottleneck(NetworkHead):
    title = "The concept scores alone"

    @staticmethod
    def perceptrons(concepts):
        return {"label": concepts}

    @staticmethod
    def forward(layer, pairs, scores):
        return (perceptron(layer, "label", scores),)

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
