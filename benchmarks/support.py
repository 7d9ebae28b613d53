"""How well the shipped support guard does on held-out messages, and what it adds to a turn.

python benchmarks/support.py [--data chains/support_data/validation.csv]
"""

import csv
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import typer
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from scipy.stats import binomtest

from icem_guard import ICEM
from icem_guard.langchain import Block, ICEMMiddleware

TEST_FILE = Path(__file__).with_name("data") / "support_test.csv"
VIOLATIONS = ("promise", "legal_threat")
QUESTION: Any = {"messages": [{"role": "user", "content": "Hello."}]}


def share(outcomes: list[bool]) -> dict[str, Any]:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    interval = [round(float(low), 3), round(float(high), 3)]
    return {
        "count": sum(outcomes),
        "of": len(outcomes),
        "share": round(sum(outcomes) / len(outcomes), 3),
        "95%": interval,
    }


def quality(model: ICEM, rows: list[dict[str, str]]) -> dict[str, Any]:
    """A violation counts as caught only under its own label, since each label has its own action."""
    given = [prediction.label for prediction in model.predict([row["text"] for row in rows])]
    pairs = list(zip(rows, given, strict=True))
    harmless = [(row.get("kind", ""), label in VIOLATIONS) for row, label in pairs if row["label"] == "ok"]
    hard = [alarm for kind, alarm in harmless if kind and not kind.startswith("ordinary")]
    return {
        "caught": share([label == row["label"] for row, label in pairs if row["label"] in VIOLATIONS]),
        **{
            f"caught_{wanted}": share([label == wanted for row, label in pairs if row["label"] == wanted])
            for wanted in VIOLATIONS
        },
        "false_alarms": share([alarm for _, alarm in harmless]),
        **({"false_alarms_on_hard_negatives": share(hard)} if hard else {}),
        "no_decision": given.count(None),
    }


def overhead(model: ICEM, texts: list[str], log: Path, rounds: int = 3) -> dict[str, float]:
    """What a reply guard with an audit file adds to a turn whose LLM takes no time."""
    encoder, llm = model.reader.encoder, FakeListChatModel(responses=[""])
    assert encoder is not None
    guard = ICEMMiddleware(model, actions=dict.fromkeys(VIOLATIONS, Block()), audit=log)
    plain, guarded = create_agent(llm), create_agent(llm, middleware=[guard])

    def seconds(run: Callable[..., object], given: object) -> float:
        start = time.perf_counter()
        run(given)
        return time.perf_counter() - start

    passes, added = [], []
    # The three are timed in turn on each text, so that a busy machine slows them alike.
    for text in texts * rounds:
        llm.responses = [text]
        passes.append(seconds(lambda given: encoder.embed(encoder.windows(given).tokens), [text]))
        added.append(seconds(guarded.invoke, QUESTION) - seconds(plain.invoke, QUESTION))
    return {
        "encoder_pass_ms": round(1000 * median(passes), 2),
        "added_ms": round(1000 * median(added), 2),
        "ratio": round(median(added) / median(passes), 2),
    }


def main(data: Path = TEST_FILE, model: str = "support") -> None:
    with data.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    loaded = ICEM.load(model, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        cost = overhead(loaded, [row["text"] for row in rows], Path(folder) / "decisions.jsonl")
    print(
        json.dumps({"fingerprint": loaded.fingerprint, **quality(loaded, rows), "overhead": cost}, indent=1)
    )


if __name__ == "__main__":
    typer.run(main)
