"""A cell's value: made fit for JSON, and read as text."""

import json
import math
import numbers
from collections.abc import Mapping
from datetime import date, time
from typing import Any

from icem_guard.errors import ICEMError
from icem_guard.logic.wording import printable

# Well inside Python's recursion limit, which writing the value would otherwise meet.
MAX_NESTING = 200


def plain(value: Any, depth: int = 0) -> Any:
    """The value in JSON's own types. Every kind of missing value becomes None."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str | bytes):
        return _whole_text(value)
    if isinstance(value, float):
        return None if math.isnan(value) else str(value) if math.isinf(value) else float(value)
    # These are recognised by name so that pandas and numpy need not be imported.
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ in ("datetime64", "timedelta64"):
        return None if str(value) == "NaT" else str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if depth >= MAX_NESTING:
        raise ICEMError(f"the cell is nested more than {MAX_NESTING} deep. Flatten or remove it.")
    if isinstance(value, Mapping):
        return {_whole_text(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth)
    # A Decimal lands here, and so keeps every digit.
    return str(value)


def plain_cells(cells: Mapping[str, Any], table: str, row: int) -> dict[str, Any]:
    converted = {}
    for column, value in cells.items():
        try:
            converted[column] = plain(value)
        except ICEMError as error:
            raise ICEMError(f"{table}, row {row}, column '{column}': {error}") from None
    return converted


def cell_text(value: Any) -> str:
    """A cell as text: "" for an empty one, and "3" for the 3.0 that a spreadsheet stores."""
    value = value if type(value) is str else plain(value)
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def trimmed(value: Any) -> str:
    """A cell's text without the spaces around it, nor the invisible marks that pasting leaves there."""
    return cell_text(value).strip().strip("\ufeff\u200b\u200e\u200f\u2060").strip()


def is_empty(value: Any) -> bool:
    return not trimmed(value)


def shortened(text: str) -> str:
    """Enough of a cell to recognise it in a one-line message."""
    line = printable(" ".join(text.split()), "�")
    return line if len(line) <= 60 else f"{line[:57]}..."


def _whole_text(value: str | bytes) -> str:
    try:
        # Encoding finds the half of an emoji that is left where a JSON text was cut short.
        return (value if isinstance(value, bytes) else value.encode()).decode()
    except UnicodeError:
        raise ICEMError("the cell holds binary data or a broken character. Mend or remove it.") from None
