"""Makes each kind of concept from its lines in a guard's file."""

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

import regex

from icem_guard.guard.concepts.base import Concept
from icem_guard.guard.concepts.facts import ArgumentTest, Given, Succeeded, ToolFact, as_number
from icem_guard.guard.concepts.scorers import ModelScorer, StatementScorer
from icem_guard.guard.concepts.textual import Pattern, Scored, Statement
from icem_guard.guard.entries import Entry
from icem_guard.guard.phrases import phrase
from icem_guard.guard.scenes import STAGES
from icem_guard.logic.task import Concept as TaskConcept
from icem_guard.reading.annotators.entailment import EntailmentModel

if TYPE_CHECKING:
    from icem_guard.guard.sources import Readers

# The annotator is told who speaks. A statement's own word for them is the one that it will recognise.
_SPEAKERS = {
    "input": ("user", "customer", "client", "caller", "guest", "passenger", "patient"),
    "reply": ("agent", "assistant"),
    "tool_call": ("agent", "assistant"),
}
# An entailment model finds a go-ahead in "Yes, that's it. Don't cancel yet.", so the opposite is asked too.
_CONSENT = regex.compile(
    r"\b(yes\b|go(es)?[ -]ahead|proceed|confirm|agree|consent|approv|permi[st]|authori[sz])", regex.IGNORECASE
)


class Written(NamedTuple):
    """One concept of the file."""

    name: str
    entry: Entry
    fields: dict[str, Entry]
    negated: bool
    readers: "Readers"

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self.fields[key].texts()) if key in self.fields else ()

    def examples(self, key: str) -> tuple[str, ...]:
        return () if key in self.fields and self.fields[key].is_empty else self.texts(key)

    def number(self, key: str) -> Decimal | None:
        if key not in self.fields:
            return None
        field = self.fields[key]
        if (number := as_number(field.text())) is None:
            raise field.error(f"'{key}' must be a number such as 200 or 0.5, not '{field.text()}'.")
        return number

    @property
    def ever(self) -> bool:
        return "ever" in self.fields and self.fields["ever"].flag()

    @property
    def where(self) -> dict[str, Any]:
        if "of" not in self.fields:
            raise self.entry.error(f"'{self.name}' needs `of`, to say what is read: {', '.join(STAGES)}.")
        return {"stage": self.fields["of"].choice(STAGES), "ever": self.ever}


def _model(written: Written) -> Concept:
    where, fields = written.where, written.fields
    with fields["model"].blamed():
        trained = written.readers.model(fields["model"].text())
    named = fields.get("concept")
    with (named or written.entry).blamed():
        place = f"of the model '{fields['model'].text()}'"
        concept = trained.model.task.match_concept(named.text() if named else written.name, place)
    own = fields.get("statement")
    statement = own.text() if own else trained.model.task.concepts[concept].statement
    whole = written.negated and own is not None
    return Scored(**where, statement=statement, scorer=ModelScorer(trained, concept, whole), whole=whole)


def _statement(written: Written) -> Concept:
    where, statement = written.where, written.fields["statement"].text()
    concept = TaskConcept(
        statement=statement,
        examples=written.examples("examples"),
        counterexamples=written.examples("counterexamples"),
    )
    speakers = _SPEAKERS.get(where["stage"], ())
    named = (word for word in regex.findall(r"\w+", statement.lower()) if word in speakers)
    speaker = next(named, speakers[0] if speakers else None)
    is_consent = written.negated and where["stage"] == "input" and _CONSENT.search(statement)
    undone_by = phrase("consent_withdrawn") if is_consent else None
    annotator = written.readers.annotator
    if written.negated and isinstance(annotator, EntailmentModel):
        annotator = annotator.reading_whole()
    scorer = StatementScorer(annotator, concept, speaker, undone_by)
    return Statement(**where, statement=statement, scorer=scorer, whole=written.negated)


def _pattern(written: Written) -> Concept:
    field = written.fields["pattern"]
    if "\b" in field.text():
        raise field.error(r"in double quotation marks YAML reads \b as a backspace. Use single ones.")
    try:
        return Pattern(**written.where, name=written.name, pattern=regex.compile(field.text()))
    except regex.error as error:
        raise field.error(
            f"the pattern is not a regular expression: {error}. Put a backslash before a literal symbol."
        ) from None


def _tool(written: Written) -> Concept:
    fields, test = written.fields, None
    if ("argument" in fields) != any(key in fields for key in ("above", "below", "one_of")):
        raise written.entry.error(
            f"'{written.name}' needs both an `argument` and a test of it: above, below or one_of."
        )
    if "argument" in fields:
        above, below = written.number("above"), written.number("below")
        if above is not None and below is not None and above >= below:
            raise written.entry.error(f"no number is above {above} and below {below}. Make two concepts.")
        test = ArgumentTest(fields["argument"].text(), above, below, written.texts("one_of"))
    return ToolFact(stage="tool_call", ever=written.ever, tools=written.texts("tool"), argument=test)


def _given(written: Written) -> Concept:
    if not written.fields["given"].flag():
        raise written.entry.error(
            "write `given: true`. The value comes from the application, with each check."
        )
    return Given(written.name)


class Kind(NamedTuple):
    make: Callable[[Written], Concept]
    other_keys: tuple[str, ...] = ()


# A concept is of the first kind whose key it has.
_KINDS = {
    "model": Kind(_model, ("of", "ever", "concept", "statement")),
    "statement": Kind(_statement, ("of", "ever", "examples", "counterexamples")),
    "pattern": Kind(_pattern, ("of", "ever")),
    "tool": Kind(_tool, ("ever", "argument", "above", "below", "one_of")),
    "succeeded": Kind(lambda written: Succeeded(written.texts("succeeded"))),
    "given": Kind(_given),
}
_KEYS = dict.fromkeys(key for name, kind in _KINDS.items() for key in (name, *kind.other_keys))


def make_concept(name: str, entry: Entry, negated: bool, readers: "Readers") -> Concept:
    if entry.is_scalar:
        raise entry.error(f"write '{name}' like this: {{of: reply, statement: The agent apologises.}}")
    fields = entry.fields(_KEYS)
    kind = next((key for key in _KINDS if key in fields), None)
    if kind is None:
        raise entry.error(f"'{name}' needs one of these keys: {', '.join(_KINDS)}.")
    for key, field in fields.items():
        if key not in (kind, *_KINDS[kind].other_keys):
            raise field.error(
                f"`{key}` does not go with `{kind}` in '{name}'. Remove it, or make two concepts and join "
                "them with & in a rule."
            )
    with entry.blamed():
        return _KINDS[kind].make(Written(name, entry, fields, negated, readers))
