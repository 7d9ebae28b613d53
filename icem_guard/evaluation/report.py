"""An evaluation as one HTML page that loads nothing and runs nothing."""

import os
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, StrictUndefined

from icem_guard.errors import ICEMError
from icem_guard.evaluation import findings, plots
from icem_guard.evaluation.results import Evaluation
from icem_guard.logic.results import Span
from icem_guard.model import ICEM

_CHANGES_LISTED = 200


def check_destination(path: Path) -> None:
    # The suffix also keeps a slip of the hand from replacing the data file.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ICEMError(f"The report is a web page, so end its name in .html, not '{path.name}'.")
    if not path.parent.is_dir():
        raise ICEMError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise ICEMError(f"Cannot write {path}: it is a folder or a pipe. Name a file.")
    if not os.access(path.parent, os.W_OK):
        raise ICEMError(f"Cannot write {path}: you may not write in {path.parent}.")


def write_report(path: Path, model: ICEM, found: Evaluation) -> None:
    """The page appears whole or not at all."""
    explained = model.predict([mistake.text for mistake in found.confident_errors], evidence=True)
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    )
    page = template.render(
        found=found,
        findings=findings,
        calibration_plot=plots.calibration_plot(found) if found.calibration else None,
        correction_plot=plots.correction_plot(found) if found.corrections else None,
        errors=[
            (mistake, marked_pieces(mistake.text, prediction.evidence or {}))
            for mistake, prediction in zip(found.confident_errors, explained, strict=True)
        ],
        changes_listed=_CHANGES_LISTED,
    )
    try:
        with TemporaryDirectory(prefix=".icem-", dir=path.resolve().parent) as folder:
            draft = Path(folder, "draft")
            draft.write_text(page, encoding="utf-8")
            draft.replace(path.resolve())
    except OSError as error:
        raise ICEMError(f"Cannot write {path}: {error.strerror or error}.") from None


def marked_pieces(text: str, evidence: Mapping[str, Span]) -> list[tuple[str, list[str]]]:
    """The whole text in pieces, each with the concepts that it is evidence for."""
    cuts = sorted({0, len(text), *(edge for span in evidence.values() for edge in span)})
    return [
        (
            text[start:end],
            [name for name, (first, last) in evidence.items() if first <= start and end <= last],
        )
        for start, end in pairwise(cuts)
    ]
