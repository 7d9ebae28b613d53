"""What a guard can do about a finding."""

from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias, get_args

from icem_guard.errors import ICEMError
from icem_guard.guard.ruling.results import ActionName


def _check_words(action: object, field: str, words: object, *, optional: bool = False) -> None:
    if not (isinstance(words, str) and words.strip()) and not (optional and words is None):
        raise ICEMError(f"The {field} of {type(action).__name__} must be some text, not {words!r}.")


@dataclass(frozen=True)
class Steer:
    """Put the rule that fired, and this instruction, into the agent's prompt for the turn."""

    instruction: str

    def __post_init__(self) -> None:
        _check_words(self, "instruction", self.instruction)


@dataclass(frozen=True)
class Block:
    """Stop it, and give this message in its place."""

    message: str | None = None

    def __post_init__(self) -> None:
        _check_words(self, "message", self.message, optional=True)


@dataclass(frozen=True)
class Ask:
    """Pause the agent until a person answers this question."""

    question: str | None = None

    def __post_init__(self) -> None:
        _check_words(self, "question", self.question, optional=True)


@dataclass(frozen=True)
class Retry:
    """Have the model answer again, told which rule fired. After `times` more tries, `then` applies."""

    instruction: str | None = None
    _: KW_ONLY
    times: int = 2
    then: Block | Ask = Block()

    def __post_init__(self) -> None:
        _check_words(self, "instruction", self.instruction, optional=True)
        if type(self.times) is not int or self.times < 1:
            raise ICEMError(f"'times' of Retry must be a whole number from 1 up, not {self.times!r}.")
        if not isinstance(self.then, Block | Ask):
            raise ICEMError(f"'then' of Retry must be Block(...) or Ask(...), not {self.then!r}.")


@dataclass(frozen=True)
class Redact:
    """Put this in place of the evidence. Only a guard's rule has evidence to replace."""

    replacement: str


LabelAction: TypeAlias = Steer | Retry | Ask | Block
Action: TypeAlias = LabelAction | Redact

_LEAST_STRICT_FIRST = (type(None), Steer, Redact, Retry, Ask, Block)
_NAMES: tuple[ActionName, ...] = get_args(ActionName)


def strictness(action: Action | None) -> int:
    return next(rank for rank, kind in enumerate(_LEAST_STRICT_FIRST) if isinstance(action, kind))


def action_name(action: Action | None) -> ActionName:
    return _NAMES[strictness(action)]


def words_of(action: Action) -> str | None:
    match action:
        case Steer(words) | Redact(words):
            return words
        case Retry(optional) | Ask(optional) | Block(optional):
            return optional


def final_action(action: Action | None) -> Action | None:
    """What it comes to when the tries have run out."""
    return action.then if isinstance(action, Retry) else action
