"""From a guard's file to its definition: names are matched, expressions compiled and models loaded."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from icem_guard.compute.caches import digest
from icem_guard.guard.concepts.any_of import AnyOf
from icem_guard.guard.concepts.base import Concept, Loading
from icem_guard.guard.concepts.cel import VARIABLES, as_time, call_fields
from icem_guard.guard.concepts.cel.expressions import Expressions
from icem_guard.guard.concepts.expr import result_of
from icem_guard.guard.conversation.history import RecordSource
from icem_guard.guard.conversation.messages import Call, Message
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.guard.definition.definition import Definition, Example, GuardRule, literals_of
from icem_guard.guard.definition.document import Document
from icem_guard.guard.definition.fields import Mistake, blamed_on
from icem_guard.guard.definition.schema import GuardFile, WrittenExample, WrittenRule
from icem_guard.guard.definition.sources import Readers, default_name
from icem_guard.guard.ruling.actions import Redact
from icem_guard.logic.names import find_name, match_name
from icem_guard.logic.rules import Rule

# The variables that have no value at each stage.
_ABSENT = {
    "input": {"call", "result"},
    "tool_call": {"result"},
    "tool_result": set(),
    "reply": {"call", "result"},
}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_definition(path: Path, readers: Readers) -> Definition:
    document = Document(path)
    with document.located():
        file = GuardFile.model_validate(data := document.data())
        _check_names(file)
        for name, concept in file.concepts.items():
            if isinstance(concept, AnyOf):
                with blamed_on("concepts", name, "any"):
                    concept.join(_members(concept, file.concepts, [name]))
        rules = []
        for at, written in enumerate(file.rules):
            with blamed_on("rules", at):
                rules.append(_rule(written, file.concepts, document.line(["rules", at])))
        if file.annotator:
            readers.prefer(file.annotator)
        expressions = Expressions(file.records)
        literals = {literal for rule in rules for literal in literals_of(rule, file.concepts)}
        for name, concept in file.concepts.items():
            with blamed_on("concepts", name):
                concept.load(
                    Loading(
                        name, readers, expressions, {use.permission for own, use in literals if own == name}
                    )
                )
        with blamed_on("failed"):
            failed = _test_of_failure(file.failed, expressions) if file.failed else None
        definition = Definition(
            file.name or default_name(path),
            path,
            file.concepts,
            rules,
            digest(data, readers.identities)[:16],
            model_folders=readers.folders,
            records={name: RecordSource(record.tools, record.key) for name, record in file.records.items()},
            failed=failed,
            tallies=expressions.tallies,
            expression_words=expressions.words,
            given_values=expressions.given,
        )
        for at, rule in enumerate(rules):
            for name, _ in literals_of(rule, file.concepts):
                for root in set(getattr(file.concepts[name], "roots", ())) & _ABSENT[rule.stage]:
                    mend = "Change `on`, or use `calls` or a record."
                    raise Mistake(
                        f"'{name}' uses `{root}`, and there is none at {rule.stage}. {mend}", "rules", at
                    )
            if isinstance(rule.action, Redact) and not definition.replaced_by(rule):
                needs = (
                    f"a concept that is found in the text, with `of: {rule.stage}`, and with no ~ before it"
                )
                raise Mistake(f"`redact` has nothing to replace. The rule needs {needs}.", "rules", at)
        examples = []
        for at, example in enumerate(file.examples or ()):
            with blamed_on("examples", at):
                examples.append(_example(example, definition, document.line(["examples", at])))
    return replace(definition, examples=examples)


def _check_names(file: GuardFile) -> None:
    for name in file.concepts:
        if (first := find_name(name, file.concepts)) != name:
            raise Mistake(
                f"the concepts '{first}' and '{name}' are the same name. Rename one.", "concepts", name
            )
    for name in file.records:
        if name in VARIABLES or not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
            mend = f"Use one word, and none of these: {', '.join(VARIABLES)}."
            raise Mistake(f"an expression could not name the record '{name}'. {mend}", "records", name)


def _members(concept: AnyOf, concepts: Mapping[str, Concept], around: list[str]) -> dict[str, Concept]:
    members: dict[str, Concept] = {}
    for name in (match_name(typed, concepts, "concept", "in `any`") for typed in concept.any):
        if name in around:
            raise Mistake(f"'{name}' is among its own members. Remove it.")
        member = concepts[name]
        if isinstance(member, AnyOf) and not member.members:
            member.join(_members(member, concepts, [*around, name]))
        members |= member.members if isinstance(member, AnyOf) else {name: member}
    return members


def _rule(written: WrittenRule, concepts: Mapping[str, Concept], line: int) -> GuardRule:
    with blamed_on("rule"):
        typed, where = Rule.parse(written.rule), f'in rule "{written.rule.strip()}"'
        names = {name: match_name(name, concepts, "concept", where) for name in typed.literals}
    literals = {names[name]: value for name, value in typed.literals.items()}
    thresholds = {names[name]: threshold for name, threshold in typed.thresholds.items()}
    rule, fires = Rule(literals=literals, label=typed.label, thresholds=thresholds), written.unknown == "fire"
    return GuardRule(rule, written.on, written.action, fires, written.description, written.shadow, line)


def _test_of_failure(source: str, expressions: Expressions) -> Callable[[Call, Message], bool | None]:
    expression = expressions.compile(source)
    for root in expression.roots:
        if root not in ("call", "result"):
            raise Mistake(f"`failed` sees only `result` and `call`, so it cannot use `{root}`.")

    def failed(call: Call, result: Message) -> bool | None:
        if (read := result_of(result)).lack:
            return None
        variables = {"call": call_fields(call, expression.tools), "result": read.value}
        found = expression.value(expressions.environment.Activation(variables))
        return found if isinstance(found, bool) else None

    return failed


def _example(written: WrittenExample, definition: Definition, line: int) -> Example:
    with blamed_on("messages"):
        if not read_messages(written.messages):
            raise Mistake("an example needs at least one message.")
    concepts = {
        name: _FLAGS.get(str(value).lower(), value) if find_name(name, definition.concepts) else value
        for name, value in (written.concepts or {}).items()
    }
    with blamed_on("concepts"):
        definition.given(concepts)
    with blamed_on("now"):
        now = as_time(written.now) if written.now else None
    with blamed_on("expect"):
        labels = sorted({rule.rule.label for rule in definition.rules})
        expected = {match_name(label, labels, "label", "in 'expect'") for label in written.expect}
    return Example(written.messages, concepts, expected, line, now)
