"""The ways to go from concepts to a label. A new one is a file in this folder and a line in `HEADS`."""

from typing import TYPE_CHECKING, Literal

from icem_guard.nn.heads.base import Head
from icem_guard.nn.heads.linear import LinearHead
from icem_guard.nn.heads.rule import RuleHead
from icem_guard.nn.heads.rulebook import OrderedList

HEADS: dict[str, type[Head]] = {
    "rulebook": OrderedList,
    "rule": RuleHead,
    "linear": LinearHead,
}
DEFAULT_HEAD = "rulebook"

if TYPE_CHECKING:
    HeadName = str
else:
    # pydantic and Typer take their choices from this type.
    HeadName = Literal[tuple(HEADS)]
