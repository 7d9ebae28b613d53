"""The paper's Figure 2 and Figure 4, with one panel for each data set that has concept labels."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.paper.published import CONCEPTS
from benchmarks.paper.tables import REGIMES, select
from icem_guard.evaluation.interventions import PROBABILITIES

_COLOURS = {"CBM+LL": "C7", "CEM": "C0", "R-ICEM": "C1", "L-ICEM": "C2", "Rulebook": "C3"}


def draw_efficiency(records: pd.DataFrame, path: Path) -> None:
    names = [name for name in CONCEPTS if not select(records, name, "efficiency", "CBM+LL").empty]
    if not names:
        return
    figure = Figure(figsize=(3.8 * len(names), 3.2), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        scores = select(records, name, "efficiency", "CBM+LL").groupby("concept_rows").concept_macro_f1.mean()
        axes.plot(scores.index, scores, ".-", label="supervised")
        for regime, dashes in (("generative", ":"), ("self-supervised", "--")):
            if not (runs := select(records, name, regime, "R-ICEM")).empty:
                axes.axhline(runs.concept_macro_f1.mean(), linestyle=dashes, color="C1", label=regime)
        axes.set(title=name, xscale="log", xlabel="Rows with concept labels", ylabel="Concept macro F1")
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)


def draw_corrections(records: pd.DataFrame, path: Path) -> None:
    panels = [
        (name, regime)
        for regime in REGIMES
        for name in CONCEPTS
        if not select(records, name, regime, "R-ICEM").empty
    ]
    if not panels:
        return
    columns = [f"corrected {probability}" for probability in PROBABILITIES]
    names, regimes = (list(dict.fromkeys(part)) for part in zip(*panels, strict=True))
    figure = Figure(figsize=(3.8 * len(names), 2.8 * len(regimes)), layout="constrained")
    for name, regime in panels:
        axes = figure.add_subplot(
            len(regimes), len(names), regimes.index(regime) * len(names) + names.index(name) + 1
        )
        for method, colour in _COLOURS.items():
            if not (runs := select(records, name, regime, method)).empty:
                axes.plot(PROBABILITIES, runs[columns].mean(), ".-", color=colour, label=method)
        axes.set(
            title=f"{name}, {regime}", xlabel="Share of wrong concepts corrected", ylabel="Label accuracy"
        )
    figure.axes[0].legend(fontsize="small")
    figure.savefig(path, dpi=110)
