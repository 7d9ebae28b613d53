"""The ways to go from concepts to a label. A new one is a file in this folder and a line in `HEADS`."""

from typing import TYPE_CHECKING, Literal

from icem_guard.logic.parts import Manifest
from icem_guard.nn.heads.base import Head
from icem_guard.nn.heads.linear import LinearHead
from icem_guard.nn.heads.rule import EarlierRuleHead, RuleHead
from icem_guard.nn.heads.rulebook import RulebookHead

HEADS: dict[str, type[Head]] = {
    "rulebook": RulebookHead,
    "rule": RuleHead,
    "linear": LinearHead,
}
DEFAULT_HEAD = "rulebook"

if TYPE_CHECKING:
    HeadName = str
else:
    # pydantic and Typer take their choices from this type.
    HeadName = Literal[tuple(HEADS)]


def saved_head(manifest: Manifest) -> type[Head]:
    """A saved head computes as it did when it was trained."""
    assert manifest.network is not None
    kind = HEADS[manifest.network.head]
    return EarlierRuleHead if kind is RuleHead and manifest.format_version < kind.format_version else kind
