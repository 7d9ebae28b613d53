"""A table, whatever it was read from: named columns, and rows that are read when asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.logic.names import name_key
from icem_guard.tables.cells import is_empty, shortened

_COLUMNS_SHOWN = 20


class Row(NamedTuple):
    """`number` is the row that the user sees in a spreadsheet. `cells` has every column, in JSON's types."""

    number: int
    cells: dict[str, Any]


class Table:
    """Each pass reads the source afresh, and skips rows that are wholly empty."""

    def __init__(
        self,
        name: str,
        columns: Sequence[str],
        read: Callable[[], Iterable[Row]],
        repeated: Iterable[str] = (),
    ) -> None:
        self.name, self.columns, self._read, self._repeated = name, list(columns), read, set(repeated)

    def __iter__(self) -> Iterator[Row]:
        return (row for row in self._read() if not all(map(is_empty, row.cells.values())))

    def count(self) -> int:
        """The number of rows. It reads them all, so it also finds a fault before long work starts."""
        return sum(1 for _ in self)

    def choose_column(self, named: str | None, usual: Sequence[str], option: str) -> str:
        """The column that the user `named` through `option`, or else the one that has a `usual` name."""
        if named is not None and named in self.columns:
            return self._only(named)
        names = usual if named is None else [named]
        found = self._matching(names)
        if not found:
            wanted = " or ".join(f"'{name}'" for name in dict.fromkeys(names))
            raise ICEMError(
                f"{self.name} has no column {wanted}. Its columns are {self._listed()}. "
                f"Name the right one with {option}."
            )
        if len(found) > 1:
            raise ICEMError(f"{self.name} has both '{found[0]}' and '{found[1]}'. Choose one with {option}.")
        return self._only(found[0])

    def find_column(self, name: str) -> str | None:
        found = self._matching([name])
        if len(found) > 1:
            raise ICEMError(
                f"{self.name}: the columns '{found[0]}' and '{found[1]}' are one name. Rename one."
            )
        return self._only(found[0]) if found else None

    def _only(self, column: str) -> str:
        if column in self._repeated:
            raise ICEMError(f"{self.name}: two columns are named '{shortened(column)}'. Rename one.")
        return column

    def _matching(self, names: Sequence[str]) -> list[str]:
        keys = {name_key(name) for name in names}
        return [column for column in self.columns if name_key(column) in keys]

    def _listed(self) -> str:
        shown = ", ".join(f"'{shortened(column)}'" for column in self.columns[:_COLUMNS_SHOWN])
        rest = len(self.columns) - _COLUMNS_SHOWN
        return f"{shown} and {rest} more" if rest > 0 else shown


def distinct_names(columns: Iterable[str]) -> tuple[list[str], set[str]]:
    """The names with a second `Other` as `Other (2)`, and those that were repeated."""
    given = list(columns)
    taken, names = set(given), []
    seen: Counter[str] = Counter()
    for column in given:
        seen[column] += 1
        name = column
        if seen[column] > 1:
            while (name := f"{column} ({seen[column]})") in taken:
                seen[column] += 1
            taken.add(name)
        names.append(name)
    return names, {column for column, count in seen.items() if count > 1}
