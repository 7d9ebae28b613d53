"""The records as Markdown tables: mean ± standard deviation over seeds, with the paper's mean in brackets."""

from collections.abc import Mapping, Sequence

import pandas as pd

from benchmarks.paper import published
from benchmarks.paper.published import DATA_SETS

REGIMES = ("supervised", "generative", "self-supervised")
_ICEMS = ("R-ICEM", "L-ICEM", "Rulebook")
_METHODS = ("E2E", "CBM+LL", "CBM+MLP", "CBM+DT", "CBM+XG", "CEM", *_ICEMS)
_COSTS = {"training_minutes": "CPU minutes to train", "texts_per_second": "Texts in a CPU second"}
_RULE_MEASURES = {
    "accuracy": "Accuracy",
    "undecided": "No decision",
    "off_topic": "Judged off-topic",
    "decided_accuracy": "Accuracy when decided",
    "rule_holds": "Rule shown holds",
    "rule_precision": "Precision of the rule shown",
    "weak_rule_decisions": "On a rule under 50",
    "contested": "Contested",
    "calibration_error": "ECE × 100",
}


def all_tables(records: pd.DataFrame) -> str:
    sections = {
        "What was run": _setups(records),
        "The ICEM that validates best": _best(records),
        "Label accuracy (Table 1)": _by_method(records, "accuracy", published.ACCURACY, _METHODS),
        "Concept accuracy (Table 6)": _by_method(
            records, "concept_accuracy", published.CONCEPT_ACCURACY, ("CBM+MLP", "CEM", *_ICEMS)
        ),
        "Causal concept effect on the score of `positive` (Tables 7 and 8)": _effects(records, "cace_score"),
        "The same on the share of texts labelled `positive`": _effects(records, "cace"),
        "Accuracy with no concept corrected, and with all (Figure 4)": _corrections(records),
        "Rule measures, supervised": _rule_measures(records),
    }
    return "\n".join(f"## {title}\n\n{table}\n" for title, table in sections.items() if table)


def select(records: pd.DataFrame, name: str, experiment: str, method: str) -> pd.DataFrame:
    return records[(records.data == name) & (records.experiment == experiment) & (records.method == method)]


def _cell(runs: pd.DataFrame, figure: str, paper: float | None = None, *, share: bool = True) -> str:
    scale, digits = (100, 1) if share else (1, 2)
    values = runs.reindex(columns=[figure])[figure].dropna() * scale
    ours = "–" if values.empty else f"{values.mean():.{digits}f}"
    if len(values) > 1:
        ours += f" ± {values.std():.{digits}f}"
    return ours if paper is None else f"{ours} ({paper:.2f})"


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _setups(records: pd.DataFrame) -> str:
    rows = []
    for (name, experiment), runs in records[records.experiment != "efficiency"].groupby(
        ["data", "experiment"]
    ):
        run = runs.iloc[0]
        source = "people" if experiment == "supervised" else run.annotator
        sizes = [f"{size:,}" for size in (run.training_rows, run.test_rows, runs.seed.nunique())]
        encoder = f"{run.encoder}, {'tuned once' if run.tuned else 'frozen'}"
        costs = [_cell(runs.head(1), figure, share=False) for figure in _COSTS]
        rows.append(
            [str(name), str(experiment), encoder, f"{run.concept_rows:,}, by {source}", *sizes, *costs]
        )
    header = ["Data", "Regime", "Encoder", "Rows with concepts", "Training rows", "Test rows", "Seeds"]
    return _markdown([*header, *_COSTS.values()], rows)


def _best(records: pd.DataFrame) -> str:
    rows = []
    for name, runs in records[records.method.isin(_ICEMS)].groupby("data"):
        # A regime that ran on fewer rows was validated on other texts, so it cannot be ranked with the rest.
        whole = runs[runs.training_rows == runs.training_rows.max()]
        means = whole.groupby(["experiment", "method"], as_index=False)[["validation_accuracy"]].mean()
        regime, method, _ = means.sort_values("validation_accuracy").iloc[-1]
        best, baseline = (select(records, str(name), regime, one) for one in (method, "E2E"))
        cells = [_cell(best, "validation_accuracy"), _cell(best, "accuracy"), _cell(baseline, "accuracy")]
        rows.append([str(name), f"{method}, {regime}", *cells])
    return _markdown(["Data", "ICEM", "Validation", "Test", "E2E on test"], rows)


def _by_method(
    records: pd.DataFrame,
    figure: str,
    paper: Mapping[tuple[str, str], tuple[float, ...]],
    methods: Sequence[str],
) -> str:
    rows = []
    for regime in REGIMES:
        for method in methods:
            theirs = dict(zip(DATA_SETS, paper.get((regime, method), ()), strict=False))
            cells = [
                _cell(select(records, name, regime, method), figure, theirs.get(name)) for name in DATA_SETS
            ]
            if not all(cell.startswith("–") for cell in cells):
                rows.append([regime, method, *cells])
    return _markdown(["Regime", "Method", *DATA_SETS], rows)


def _effects(records: pd.DataFrame, figure: str) -> str:
    concepts = [(name, concept) for name, names in published.CONCEPTS.items() for concept in names]
    methods, rows = ("CBM+LL", "CEM", *_ICEMS), []
    for regime in REGIMES:
        for place, (name, concept) in enumerate(concepts):
            cells = []
            for method in methods:
                theirs = published.CACE.get((regime, method)) if figure == "cace_score" else None
                runs = select(records, name, regime, method)
                cells.append(
                    _cell(runs, f"{figure} {concept}", theirs[place] if theirs else None, share=False)
                )
            if not all(cell.startswith("–") for cell in cells):
                rows.append([regime, concept, *cells])
    return _markdown(["Regime", "Concept", *methods], rows)


def _corrections(records: pd.DataFrame) -> str:
    methods, rows = ("CBM+LL", "CEM", *_ICEMS), []
    for regime in REGIMES:
        for name in published.CONCEPTS:
            found = [select(records, name, regime, method) for method in methods]
            cells = [
                "–"
                if runs.empty
                else f"{100 * runs.accuracy.mean():.1f} → {100 * runs['corrected 1.0'].mean():.1f}"
                for runs in found
            ]
            if not all(runs.empty for runs in found):
                rows.append([regime, name, *cells])
    return _markdown(["Regime", "Data", *methods], rows)


def _rule_measures(records: pd.DataFrame) -> str:
    columns = {
        f"{name}, {method}": runs
        for name in ("cebab", "cebab8", "drug", "multiemo_it")
        for method in ("Rulebook", "R-ICEM")
        if not (runs := select(records, name, "supervised", method)).empty
    }
    rows = [
        [title, *(_cell(runs, figure) for runs in columns.values())]
        for figure, title in _RULE_MEASURES.items()
    ]
    rows.append(["Rules", *(f"{runs.rules.mean():.0f}" for runs in columns.values())])
    return _markdown(["Measure", *columns], rows if columns else [])
