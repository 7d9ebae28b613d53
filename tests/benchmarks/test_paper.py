import itertools
import json

import pandas as pd
import pytest

BENEFITS = {1: ["It cured my pain.", "It worked very well."], 0: ["It did nothing.", "It was useless."]}
HARMS = {1: ["It gave me nausea.", "I got bad headaches."], 0: ["No side effects.", "I had no problems."]}


@pytest.mark.slow
def test_every_method_learns_a_plain_task_and_a_second_run_fits_nothing(tmp_path, monkeypatch, capsys):
    # Imported here, since they take seconds that the quick tests should not wait for.
    from benchmarks.paper import experiments
    from benchmarks.paper.__main__ import main

    rows = [
        {
            "text": f"{benefit} {harm}",
            "label": ("positive", "neutral")[harmed] if worked else "negative",
            "effective": worked,
            "side_effects": harmed,
        }
        for worked, harmed in itertools.product((0, 1), repeat=2)
        for benefit, harm in itertools.product(BENEFITS[worked], HARMS[harmed])
    ]
    (tmp_path / "drug").mkdir()
    for name in ("train", "validation", "test"):
        pd.DataFrame(rows * 4).to_csv(tmp_path / "drug" / f"{name}.csv", index=False)
    monkeypatch.setattr("icem_guard.nn.heads.fitting._STEPS", 120)
    flags = "--data-sets drug --experiments supervised --frozen --seeds 1 --device cpu --encoder"
    arguments = [
        str(tmp_path),
        "--out",
        str(tmp_path),
        *flags.split(),
        "sentence-transformers/all-MiniLM-L6-v2",
    ]

    main(arguments)
    printed = capsys.readouterr().out
    records = {
        row["method"]: row for row in json.loads((tmp_path / "records/drug-supervised.json").read_text())
    }
    assert records.keys() >= {"E2E", "CBM+LL", "CBM+MLP", "CBM+DT", "CEM", "R-ICEM", "L-ICEM", "Rulebook"}
    assert min(record["accuracy"] for record in records.values()) >= 0.75
    assert records["Rulebook"]["rule_holds"] == 1
    assert records["CBM+DT"]["cace side_effects"] == -0.5
    assert records["CBM+DT"]["cace_score side_effects"] == pytest.approx(-0.5)
    assert "| supervised | E2E | – (88.80) | – (75.67) | 100.0 (63.66) | – |" in printed

    monkeypatch.setattr(experiments, "measure", lambda *_: pytest.fail("A kept fit was run again."))
    main(arguments)
    assert capsys.readouterr().out == printed
