"""What learning from a few wrong rows does to them, and to rows that were set aside first.

python -m benchmarks.corrections DATA
"""

from pathlib import Path

import numpy as np
import typer

from icem_guard import ICEM
from icem_guard.tables.labelled import Examples, read_examples


def right(model: ICEM, rows: Examples) -> list[bool]:
    return [made.label == label for made, label in zip(model.predict(rows.texts), rows.labels, strict=True)]


def main(
    data: Path, model: str = "restaurant", split: str = "test", taught: int = 15, draws: int = 5
) -> None:
    before = ICEM.load(model)
    for file in (data / f"cebab/{split}.csv", data / "semeval/validation.csv"):
        rows = read_examples(file, before.task)
        # An auditor gives the label alone.
        rows = Examples(rows.texts, rows.labels, np.full_like(rows.concepts, np.nan))
        was, mended, gained = np.array(right(before, rows)), [], []
        for seed in range(draws):
            order = np.random.default_rng(seed).permutation(len(rows))
            # The auditor reads on until enough rows are wrong. The rest are fresh.
            read = int(np.flatnonzero(~was[order])[taught - 1]) + 1
            wrong, fresh = rows.subset(order[:read][~was[order[:read]]]), order[read:]
            after = before.learn(wrong, seed=seed)
            mended.append(np.mean(right(after, wrong)))
            gained.append(100 * (np.mean(right(after, rows.subset(fresh))) - was[fresh].mean()))
        changes = ", ".join(f"{points:+.1f}" for points in gained)
        print(
            f"{file.parent.name}: {np.mean(mended):.0%} mended;",
            f"fresh rows {np.mean(gained):+.1f} points ({changes})",
        )


if __name__ == "__main__":
    typer.run(main)
