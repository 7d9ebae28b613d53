"""An evaluation as one HTML page that loads nothing and runs nothing."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from icem_guard.compute.files import check_writable, file_errors, replacing
from icem_guard.errors import ICEMError
from icem_guard.evaluation import report_tables
from icem_guard.evaluation.results import Evaluation
from icem_guard.logic.missing_concepts import gap_examples, gap_title
from icem_guard.logic.wording import percent
from icem_guard.model import ICEM
from icem_guard.reading.evidence import evidence_pieces

_CHANGES_LISTED = 200


def check_destination(path: Path) -> None:
    # The suffix also keeps a slip of the hand from replacing the data file.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ICEMError(f"The report is a web page, so end its name in .html, not '{path.name}'.")
    check_writable(path)


def write_report(path: Path, model: ICEM, found: Evaluation) -> None:
    from icem_guard.evaluation import plots  # Matplotlib would slow the start of every command.

    explained = model.predict([mistake.text for mistake in found.confident_errors], evidence=True)
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    )
    page = template.render(
        found=found,
        report_tables=report_tables,
        percent=percent,
        calibration_plot=plots.calibration_plot(found) if found.calibration else None,
        correction_plot=plots.correction_plot(found) if found.corrections else None,
        confidence_plot=plots.confidence_plot(found) if found.calibration else None,
        threshold_plots={
            name: plots.threshold_plot(scores) for name, scores in found.concepts.items() if scores.true_rows
        },
        gaps=[(gap_title(gap), gap_examples(gap)) for gap in report_tables.shown_gaps(found)],
        errors=[
            (mistake, evidence_pieces(mistake.text, prediction.spans()))
            for mistake, prediction in zip(found.confident_errors, explained, strict=True)
        ],
        changes_listed=_CHANGES_LISTED,
    )
    with file_errors(f"write {path}"), replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
