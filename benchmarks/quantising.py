"""What rounding the encoder to eight bits costs the shipped models, and how far a GPU's precisions agree.

python -m benchmarks.quantising DATA [--half]
"""

from pathlib import Path

import numpy as np
import torch
import typer

from benchmarks.support import TEST_FILE
from icem_guard import ICEM
from icem_guard.compute.devices import pad
from icem_guard.compute.graphs import torch_graph
from icem_guard.compute.hub import fetch
from icem_guard.reading.encoders.sentence import merged_module
from icem_guard.reading.reader import Reader
from icem_guard.tables.labelled import read_examples


def unrounded(model: ICEM, precision: torch.dtype) -> ICEM:
    """The same model with the encoder that a GPU runs, here on the CPU."""
    parts, encoder = model.decider.parts, model.reader.encoder
    assert parts.manifest.network and encoder
    spec = parts.manifest.network.encoder
    graph = torch_graph(
        merged_module(fetch(spec.source, spec.revision), parts.group("adapter")).to(precision), "cpu"
    )
    reader = Reader(parts, None, encoder._replace(run=lambda batch: graph(*pad(batch))))
    return ICEM(parts, reader, model.decider, "cpu")


def main(data: Path, half: bool = False, restaurant: str = "restaurant", support: str = "support") -> None:
    sets = {
        restaurant: {"cebab": data / "cebab/test.csv", "semeval": next((data / "semeval").glob("*.csv"))},
        support: {"support": TEST_FILE},
    }
    precisions = [torch.float32, *([torch.float16, torch.bfloat16] if half else [])]
    for name, files in sets.items():
        model = ICEM.load(name, device="cpu")
        others = {str(each).removeprefix("torch."): unrounded(model, each) for each in precisions}
        for title, file in files.items():
            rows = read_examples(file, model.task)
            own = np.array([made.label for made in model.predict(rows.texts)])
            print(f"{title}, {len(own)} rows: int8 {np.mean(own == rows.labels):.2%} right", flush=True)
            for precision, other in others.items():
                labels = np.array([made.label for made in other.predict(rows.texts)])
                right, differing = np.mean(labels == rows.labels), np.sum(labels != own)
                print(
                    f"  {precision} {right:.2%} right, and {differing} decisions differ from int8's",
                    flush=True,
                )


if __name__ == "__main__":
    typer.run(main)
