"""The lines of a text file, in the encoding that the user gave."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError

_ADVICE = "Save it as UTF-8, or name its encoding with --encoding (Excel writes cp1252 or utf-16)."
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class EncodingError(ICEMError):
    """The file may read well in another encoding."""


def text_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Each line with its own ending, which a quoted cell keeps."""
    wrong_encoding = f"{path} is not {encoding or 'UTF-8'} text. {_ADVICE}"
    try:
        with file_errors(f"read {path}"), path.open(encoding=encoding or "utf-8-sig", newline="") as file:
            _check_mark(path, encoding or "utf-8")
            first = file.readline()
            # UTF-16 with no byte-order mark decodes without an error, to a NUL beside every letter.
            if "\0" in first:
                raise EncodingError(wrong_encoding)
            yield first.removeprefix("\ufeff")
            yield from file
    except UnicodeError:
        raise EncodingError(wrong_encoding) from None
    except LookupError:
        raise ICEMError(
            f"Unknown --encoding '{encoding}'. Usual ones are utf-8, cp1252 and utf-16."
        ) from None


def _check_mark(path: Path, encoding: str) -> None:
    """An encoding such as cp1252 reads any bytes, so it would garble a marked file without an error."""
    with path.open("rb") as file:
        start = file.read(4)
    mark = next((mark for mark in _MARKS if start.startswith(mark)), None)
    if mark and mark.decode(encoding, "replace") not in ("", "\ufeff"):
        raise EncodingError(
            f"{path} starts with the byte-order mark of {_MARKS[mark].upper()}, so it is not {encoding}. "
            f"Give --encoding {_MARKS[mark]}."
        )
