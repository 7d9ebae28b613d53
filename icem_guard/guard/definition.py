"""A guard's file: its concepts, rules and examples, checked line by line."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icem_guard.compute.caches import digest
from icem_guard.errors import ICEMError
from icem_guard.guard.actions import Action, Ask, Block, Redact, Retry, Steer
from icem_guard.guard.concepts.base import Concept
from icem_guard.guard.concepts.kinds import make_concept
from icem_guard.guard.concepts.textual import TextConcept
from icem_guard.guard.entries import Entry
from icem_guard.guard.messages import read_messages
from icem_guard.guard.phrases import phrase
from icem_guard.guard.scenes import STAGES, Stage
from icem_guard.guard.sources import Readers, default_name
from icem_guard.logic.names import find_name, match_name
from icem_guard.logic.rules import Rule

GUARD_VERSION = 1

_ACTIONS = ("block", "ask", "retry", "redact", "steer")
_ENDINGS: dict[str, Callable[[str | None], Block | Ask]] = {"block": Block, "ask": Ask}


class GuardRule(NamedTuple):
    rule: Rule
    stage: Stage
    action: Action
    fires_on_unknown: bool
    entry: Entry


class Example(NamedTuple):
    messages: list[object]
    concepts: dict[str, float]
    expected: set[str]
    line: int


@dataclass(frozen=True)
class Definition:
    name: str
    path: Path
    concepts: dict[str, Concept]
    rules: list[GuardRule]
    examples: list[Example]
    fingerprint: str
    model_folders: list[Path]


def read_definition(path: Path, readers: Readers) -> Definition:
    document = Entry.of_file(path)
    if (version := document.fields().get("version")) and version.text() != str(GUARD_VERSION):
        raise version.error(
            f"it has format version {version.text()}, and this release reads up to {GUARD_VERSION}. "
            "Upgrade icem-guard."
        )
    for key in ("rules", "concepts"):
        if key not in document.fields() and "labels" in document.fields():
            raise document.error(f"it has no `{key}`, so it is a task and not a guard. Add `{key}`.")
    fields = document.fields(("version", "name", "description", "concepts", "rules", "examples"))
    for key in ("rules", "concepts"):
        if key not in fields or fields[key].is_empty:
            raise fields.get(key, document).error(f"a guard needs `{key}`, with at least one entry.")
    written = fields["concepts"].fields()
    for name, entry in written.items():
        if (first := find_name(name, written)) != name:
            raise entry.error(f"the concepts '{first}' and '{name}' are the same name. Rename one.")
    rules = [_read_rule(entry, written) for entry in fields["rules"].items()]
    labels = {rule.rule.label for rule in rules}
    listed = fields["examples"].items() if "examples" in fields else []
    examples = [_read_example(entry, written, labels) for entry in listed]
    negated = {name for rule in rules for name, value in rule.rule.literals.items() if not value}
    concepts = {name: make_concept(name, entry, name in negated, readers) for name, entry in written.items()}
    for rule in rules:
        if isinstance(rule.action, Redact) and not replaced_concepts(rule, concepts):
            raise rule.entry.error(
                f"`redact` has nothing to replace. The rule needs a pattern, statement or model concept "
                f"with `of: {rule.stage}`, and with no ~ before it."
            )
    name = fields["name"].text() if "name" in fields else default_name(path)
    fingerprint = digest(document.data(typed=False), readers.identities)[:16]
    return Definition(name, path, concepts, rules, examples, fingerprint, readers.folders)


def replaced_concepts(rule: GuardRule, concepts: Mapping[str, Concept]) -> list[str]:
    """The concepts of a rule whose evidence lies in the text that it judges."""
    return [
        name
        for name, value in rule.rule.literals.items()
        if value and isinstance(concept := concepts[name], TextConcept) and concept.stage == rule.stage
    ]


def check_streams_by_sentence(definition: Definition) -> None:
    for rule in definition.rules:
        for name, value in rule.rule.literals.items():
            concept = definition.concepts[name]
            if not value and isinstance(concept, TextConcept) and concept.stage == rule.stage == "reply":
                raise rule.entry.error(
                    f'"{rule.rule}" cannot be used with stream="sentences", since ~{name} is known only '
                    "when the reply has ended. Leave out `stream`, or reword the rule."
                )


def read_given(given: object, names: Collection[str]) -> dict[str, float]:
    """What the application says of some concepts. None leaves one as if it had said nothing."""
    if not isinstance(given, Mapping | None):
        raise ICEMError(f"'concepts' must map names to True or False, not be a {type(given).__name__}.")
    scores = {}
    for typed, value in (given or {}).items():
        name = typed if typed in names else match_name(str(typed), names, "concept")
        if value is None:
            continue
        if not isinstance(value, int | float | np.bool_ | np.number) or not 0 <= value <= 1:
            raise ICEMError(
                f"The concept '{name}' was set to {value!r}. Use True, False, or a score from 0 to 1."
            )
        scores[name] = float(value)
    return scores


def _read_rule(entry: Entry, concepts: Collection[str]) -> GuardRule:
    fields = entry.fields(("rule", "on", *_ACTIONS, "times", "then", "unknown"))
    if "rule" not in fields:
        raise entry.error("it needs `rule`, such as `rule: first_concept & ~second_concept => label`.")
    with fields["rule"].blamed():
        typed = Rule.parse(fields["rule"].text())
        where = f'in rule "{fields["rule"].text().strip()}"'
        literals = {match_name(name, concepts, "concept", where): v for name, v in typed.literals.items()}
    if "on" not in fields:
        raise entry.error(f"the rule needs `on`, to say what it judges: {', '.join(STAGES)}.")
    stage, action = fields["on"].choice(STAGES), _read_action(entry, fields)
    if stage == "input" and isinstance(action, Retry):
        raise fields["retry"].error("the model did not write the input, so use steer, redact, ask or block.")
    fires = "unknown" not in fields or fields["unknown"].choice(("fire", "pass")) == "fire"
    return GuardRule(Rule(literals=literals, label=typed.label), stage, action, fires, entry)


def _read_action(entry: Entry, fields: Mapping[str, Entry]) -> Action:
    named = [key for key in _ACTIONS if key in fields]
    if len(named) != 1:
        raise entry.error(
            f"the rule has {' and '.join(named) or 'no action'}. Give it one of: {', '.join(_ACTIONS)}."
        )
    (kind,) = named
    field = fields[kind]
    for key in ("times", "then"):
        if key in fields and kind != "retry":
            raise fields[key].error(f"`{key}` goes only with `retry`. Remove it.")
    if kind == "steer":
        return Steer(field.text())
    if kind == "redact":
        is_quoted_nothing = field.is_empty and getattr(field.node, "style", None)
        return Redact("" if is_quoted_nothing else _words(field) or phrase("redacted"))
    if kind != "retry":
        return _ENDINGS[kind](_words(field))
    times = fields["times"].text() if "times" in fields else "2"
    if not times.isdecimal() or not int(times):
        raise fields["times"].error(f"`times` must be a whole number from 1 up, not '{times}'.")
    return Retry(_words(field), times=int(times), then=_read_ending(fields.get("then")))


def _words(field: Entry) -> str | None:
    """`block:` and `block: true` take the default words."""
    if field.is_empty or field.text().lower() == "true":
        return None
    if field.text().lower() == "false":
        raise field.error(f"{field.name} takes the words to use. To turn the rule off, remove it.")
    return field.text().strip()


def _read_ending(entry: Entry | None) -> Block | Ask:
    if entry is None:
        return Block()
    if entry.is_scalar:
        return _ENDINGS[entry.choice(_ENDINGS)](None)
    fields = entry.fields(_ENDINGS)
    if len(fields) != 1:
        raise entry.error("`then` takes one action, such as {block: A colleague will reply.}.")
    ((kind, field),) = fields.items()
    return _ENDINGS[kind](_words(field))


def _read_example(entry: Entry, concepts: Collection[str], labels: Collection[str]) -> Example:
    fields = entry.fields(("messages", "concepts", "expect"))
    if "messages" not in fields or fields["messages"].is_empty or "expect" not in fields:
        raise entry.error("an example needs `messages`, and in `expect` the labels to find, or [] for none.")
    for message in fields["messages"].items():
        if getattr(message.node, "flow_style", False) and not message.is_scalar:
            # YAML would end the content at its first comma, and the example would test less than it says.
            message.fields(("role", "content", "tool_calls", "tool_call_id", "name", "status"))
    messages = fields["messages"].data()
    with fields["messages"].blamed():
        read_messages(messages)
    settings = fields["concepts"].fields() if "concepts" in fields else {}
    with fields.get("concepts", entry).blamed():
        given = read_given({name: field.flag() for name, field in settings.items()}, concepts)
    with fields["expect"].blamed():
        typed = [] if fields["expect"].is_empty else fields["expect"].texts()
        expected = {match_name(label, sorted(labels), "label", "in 'expect'") for label in typed}
    return Example(messages, given, expected, entry.line)
