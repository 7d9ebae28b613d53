"""The lines of a text file, in the encoding that the user gave."""

from collections.abc import Iterator
from pathlib import Path

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError

_ADVICE = "Save it as UTF-8, or name its encoding with --encoding (Excel writes cp1252 or utf-16)."


class EncodingError(ICEMError):
    """The file may read well in another encoding."""


def text_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Each line with its own ending, which a quoted cell keeps."""
    try:
        with file_errors(f"read {path}"), path.open(encoding=encoding or "utf-8-sig", newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except UnicodeError:
        raise EncodingError(f"{path} is not {encoding or 'UTF-8'} text. {_ADVICE}") from None
    except LookupError:
        raise ICEMError(
            f"Unknown --encoding '{encoding}'. Usual ones are utf-8, cp1252 and utf-16."
        ) from None
