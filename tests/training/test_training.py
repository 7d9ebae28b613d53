import logging

import numpy as np
import pytest

from icem_guard import ICEM, ICEMError, Rule, Task
from tests.support import SMALL_LLM, SMALL_NLI, TICKETS, ticket_rows

pytestmark = pytest.mark.slow
ROWS = ticket_rows()
TEXTS = [row["ticket"] for row in ROWS]
UNLABELLED = [{"ticket": row["ticket"], "label": row["label"]} for row in ROWS]


def accuracy(model):
    return np.mean([p.label == row["label"] for p, row in zip(model.predict(TEXTS), ROWS, strict=True)])


def test_training_recovers_a_planted_rule(tickets):
    assert tickets.predict("The web server is down.").rule == Rule.parse("outage & ~workaround => urgent")
    assert accuracy(tickets) == 1


def test_a_label_that_no_concept_marks_is_warned_of_with_a_remedy_that_works(caplog):
    concepts = {"workaround": TICKETS.concepts["workaround"]}
    task = Task(name="tickets", input="ticket", labels=TICKETS.labels, concepts=concepts)
    model = ICEM.train(task, ROWS, tune=False, epochs=25, device="cpu")
    assert "'otherwise: urgent'" in caplog.text
    assert model.predict("The server is down.").label is None
    assert model.with_policy({"otherwise": "urgent"}).predict("The server is down.").label == "urgent"


def test_a_seed_gives_one_model_which_survives_saving(tickets, tmp_path):
    ICEM.train(TICKETS, ROWS, tune=False, epochs=25, device="cpu").save(tmp_path / "model")
    assert ICEM.load(tmp_path / "model", device="cpu").predict(TEXTS) == tickets.predict(TEXTS)


def test_the_papers_head_learns_with_a_tuned_adapter(tmp_path):
    model = ICEM.train(TICKETS, ROWS, validation=ROWS, head="rule", epochs=8)
    assert accuracy(model) >= 0.95
    prediction = model.predict("The server is down.")
    # The planted rule. Some runs keep the needless `~thanks`, which is true of this text.
    assert str(prediction.rule).replace(" & ~thanks", "") == "outage & ~workaround => urgent"
    assert all(made.rule.holds(made.concepts) for made in model.predict(TEXTS))
    assert {made.label for made in model.predict(TEXTS, concepts={"outage": True, "workaround": False})} == {
        "urgent"
    }
    model.save(tmp_path / "model")
    assert ICEM.load(tmp_path / "model").predict("The server is down.") == prediction


@pytest.mark.parametrize("head", ["rule", "rulebook"])
def test_an_entailment_model_is_tuned_in_its_upper_half(head, tmp_path, capfd):
    ICEM.train(TICKETS, ROWS, validation=ROWS, head=head, encoder=SMALL_NLI, epochs=2).save(tmp_path)
    model = ICEM.load(tmp_path)
    assert accuracy(model) >= 0.9
    assert {int(name.split(".")[2]) for name in model.decider.parts.group("adapter")} == set(range(6, 12))
    windows = model.reader.encode(["The server is down. We are sorry."]).cut.windows
    assert windows.counts == [{"rule": 1, "rulebook": 2}[head]]
    assert "UNEXPECTED" not in capfd.readouterr().err


def test_a_list_may_read_in_context_and_still_quotes_the_clause(tmp_path):
    ICEM.train(TICKETS, ROWS, tune=False, epochs=25, in_context=True, device="cpu").save(tmp_path)
    model, text = ICEM.load(tmp_path, device="cpu"), "Good morning to you all. The server is down."
    assert accuracy(model) >= 0.9 and model.reader.encode([text]).cut.windows.counts == [1]
    assert "server is down" in text[slice(*model.predict(text, evidence=True).evidence["outage"])]


def test_a_paper_head_learns_from_a_pool_that_has_no_labels():
    # Were they taken for the first label, these routine tickets would outweigh the labelled ones.
    pool = [f"{row['ticket']} Ticket {number}." for number, row in enumerate(ROWS[:36])]
    options = {"validation": ROWS[1::4], "head": "rule", "tune": False, "annotator": SMALL_NLI}
    assert accuracy(ICEM.train(TICKETS, ROWS[::3], unlabelled=pool, **options)) >= 0.9


def test_a_linear_equation_adds_up_and_is_worded_by_the_chain(small_llm):
    from icem_guard.langchain import ICEMChain

    model = ICEM.train(TICKETS, ROWS, head="linear", tune=False, epochs=60)
    assert accuracy(model) >= 0.95
    for prediction in model.predict(TEXTS[::9]):
        equation = prediction.equation
        terms = [weight * prediction.concepts[name] for name, weight in equation.weights.items()]
        assert (equation.score, equation.label) == (
            pytest.approx(sum(terms) + equation.bias),
            prediction.label,
        )
    calm = [row["ticket"] for row in ROWS if not row["outage"] and not row["workaround"]]
    assert {p.label for p in model.predict(calm)} == {"routine"}
    # The embeddings still carry some of the label, so the share that turns varies with the seed.
    assert np.mean([p.label == "urgent" for p in model.predict(calm, concepts={"outage": True})]) >= 0.5
    verdict = ICEMChain(model, llm=SMALL_LLM, control="constrained").invoke({"ticket": "The server is down."})
    assert (verdict.label, verdict.reasons[0].concept, verdict.reasons[0].quote) == (
        "urgent",
        "outage",
        "The server is down",
    )


@pytest.mark.parametrize(("asked", "regime"), [(None, "generative"), ("self-supervised", "self-supervised")])
def test_a_model_is_learned_with_no_concept_labels(asked, regime, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    ICEM.train(TICKETS, UNLABELLED[::2], regime=asked, annotator=SMALL_NLI, tune=False, epochs=25).save(
        tmp_path / "model"
    )
    model = ICEM.load(tmp_path / "model")
    assert model.predict("Our mail server has crashed.").label == "urgent"
    assert model.predict("The server is down. We have a workaround.").label == "routine"
    assert (SMALL_NLI in (tmp_path / "model" / "icem.json").read_text()) == (regime == "self-supervised")
    assert ("Regime: generative, because" in caplog.text) == (asked is None)


def test_one_llm_embeds_by_prompteol(small_llm, monkeypatch):
    monkeypatch.setattr(
        "icem_guard.training.topic_test.other_subjects", lambda: ["A fine film.", "Rain is due."] * 4
    )
    monkeypatch.setattr("icem_guard.training.topic_test.no_subject", lambda: ["Thanks.", "Never again."])
    model = ICEM.train(TICKETS, ROWS[::2], encoder=f"prompteol:{SMALL_LLM}", epochs=25, device="cpu")
    assert accuracy(model) >= 0.9
    assert model.predict("The server is down.", evidence=True).evidence["outage"] == (0, 18)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (UNLABELLED, {"regime": "supervised"}, "needs labels for outage, workaround, thanks"),
        ([row for row in ROWS if row["label"] == "routine"], {}, "'urgent' has 0 training rows"),
        (None, {}, "Give labelled rows"),
        (ROWS, {"unlabelled": []}, "pool is empty"),
        (ROWS, {"unlabelled": ["Help."], "regime": "supervised"}, "cannot use unlabelled rows"),
        (None, {"unlabelled": TEXTS, "head": "rule"}, "learns from labelled rows"),
        (ROWS, {"head": "tree"}, "'head'"),
        (ROWS, {"encoder": "not a model"}, "neither a folder nor"),
        (ROWS, {"encoder": f"prompteol:{SMALL_LLM}", "tune": True}, "stays frozen"),
    ],
)
def test_bad_training_input_names_its_fault(rows, options, message):
    with pytest.raises(ICEMError, match=message):
        ICEM.train(TICKETS, rows, **options)


@pytest.mark.gpu
def test_a_model_tuned_on_cuda_decides_alike_on_a_cpu(tmp_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs CUDA")
    from icem_guard.langchain import ICEMChain

    model = ICEM.train(TICKETS, UNLABELLED, regime="generative", annotator=SMALL_NLI, device="cuda")
    model.save(tmp_path / "model")
    on_cpu = ICEM.load(tmp_path / "model", device="cpu")
    assert [p.label for p in on_cpu.predict(TEXTS)] == [p.label for p in model.predict(TEXTS)]
    assert ICEMChain(model, llm=SMALL_LLM, device="cuda").invoke("The server is down.").label == "urgent"
