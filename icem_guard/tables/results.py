"""The columns that a run adds to the user's own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


class ResultColumns:
    def __init__(self, fields: Sequence[str], concepts: Iterable[str]) -> None:
        self._fields = {f"icem_{field}": field for field in fields}
        self._concepts = {
            f"icem_concept_{name}" if name.casefold() in fields else f"icem_{name}": name for name in concepts
        }
        self.names = [*self._fields, *self._concepts]

    def cells(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """`result` has each field, and under "concepts" whichever scores there are."""
        scores = {column: result["concepts"].get(name) for column, name in self._concepts.items()}
        return {column: result[field] for column, field in self._fields.items()} | scores
