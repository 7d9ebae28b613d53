"""Files on their way in from a browser, and out to it."""

import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError

MAX_MEGABYTES = 20
_NAME_BYTES = 200


class Transfer(NamedTuple):
    name: str
    content: bytes

    @classmethod
    def received(cls, name: str, content: bytes) -> "Transfer":
        """The name is the visitor's to choose, so it is kept from leading to another folder."""
        name = re.sub(r"[/\\:\x00-\x1f]", "_", name).encode()[-_NAME_BYTES:].decode(errors="ignore")
        if len(content) > MAX_MEGABYTES * 2**20:
            raise ICEMError(f"{name} is past the page's limit of {MAX_MEGABYTES} MB. Split it.")
        return cls(name if name.strip(". ") else "file", content)

    @classmethod
    def written(cls, name: str, write: Callable[[Path], object]) -> "Transfer":
        with scratch() as folder:
            write(folder / name)
            return cls(name, (folder / name).read_bytes())

    def save_in(self, folder: Path) -> Path:
        with file_errors(f"save {self.name}"):
            (folder / self.name).write_bytes(self.content)
        return folder / self.name


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="icem-page-") as name, hidden(folder := Path(name).resolve()):
        yield folder


@contextmanager
def hidden(folder: Path) -> Iterator[None]:
    """Errors name a file as the visitor knows it, and not by its place on the server."""
    try:
        yield
    except ICEMError as error:
        error.args = (str(error).replace(str(folder / "_")[:-1], "").replace(str(folder), "its folder"),)
        raise


def free_name(wanted: str, taken: Container[str]) -> str:
    """One that can also name a folder."""
    stem = re.sub(r"[^\w-]+", "-", wanted).strip("-")[:60] or "unnamed"
    return next(
        name for number in count(1) if (name := f"{stem}-{number}" if number > 1 else stem) not in taken
    )
