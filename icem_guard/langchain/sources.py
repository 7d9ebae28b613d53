"""The model argument that the middleware, the toolkit and the decision model all take."""

from os import PathLike
from typing import TypeAlias

from icem_guard.model import ICEM

ModelSource: TypeAlias = ICEM | str | PathLike[str]


def as_model(source: ModelSource) -> ICEM:
    return source if isinstance(source, ICEM) else ICEM.load(source)
