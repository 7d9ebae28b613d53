"""What `evaluate` does not measure about the shipped model: off-topic texts, and evidence.

python -m benchmarks.rules DATA
"""

from pathlib import Path

import typer

from icem_guard import ICEM
from icem_guard.tables.cells import cell_text
from icem_guard.tables.sources import open_table


def main(data: Path, split: str = "test") -> None:
    model = ICEM.load("restaurant")

    def texts(name: str) -> list[str]:
        return [cell_text(row.cells["text"]) for row in open_table(data / name / f"{split}.csv")]

    off_topic = {name: texts(name) for name in ("drug", "multiemo_it", "depression")}
    opinions = Path(__file__).parent / "data" / f"opinions_{split}.txt"
    off_topic["opinions"] = opinions.read_text(encoding="utf-8").splitlines()
    for name, others in off_topic.items():
        undecided = sum(prediction.label is None for prediction in model.predict(others))
        print(f"No decision on {name}: {undecided} of {len(others)}", flush=True)
    reviews = texts("cebab")
    deletions = [
        (name, review[:start] + review[end:], (end - start) / len(review))
        for review, prediction in zip(reviews, model.predict(reviews, evidence=True), strict=True)
        for name, (start, end) in (prediction.evidence or {}).items()
    ]
    turned = sum(not rest.strip() or model.predict(rest).concepts[name] <= 0.5 for name, rest, _ in deletions)
    print(f"Deleting the evidence makes its concept false: {turned} of {len(deletions)}")
    print(f"A span's mean share of its review: {sum(share for *_, share in deletions) / len(deletions):.0%}")


if __name__ == "__main__":
    typer.run(main)
