"""Teaches a guard's statements to one small model, and writes the guard that uses it."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, cast

from icem_guard.compute.caches import digest
from icem_guard.compute.resources import MANIFEST_FILE, MODELS
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.scored import Scored
from icem_guard.guard.concepts.scorers import Scorer, StatementScorer, as_one_sentence
from icem_guard.guard.concepts.statement import Statement
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.guard.conversation.scope import Given, Scope, scopes_of
from icem_guard.guard.definition.sources import GUARD_FILE, model_folder
from icem_guard.guard.exporting import write_with_models
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import check_conversation
from icem_guard.guard.logs.files import Line, conversation_lines, read_conversation
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.logic.parts import AnnotatorSpec
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Concept, Task
from icem_guard.model import ICEM
from icem_guard.reading.cleaning import as_seen
from icem_guard.saved.export import can_export
from icem_guard.saved.folders import check_model_destination

logger = logging.getLogger(__name__)

READER_FOLDER = "reader"
_ONE_KEPT_ASIDE_IN = 5
_MOST_KEPT_ASIDE = 200
_SEARCHED_FOR_A_YES, _YESES_IN_FULL = 300, 10


class Agreement(NamedTuple):
    """Between two guards, on conversations that neither learned from."""

    conversations: int
    messages: int
    messages_alike: int
    shared: int
    missed: int
    added: int

    def lines(self) -> list[str]:
        either = self.shared + self.missed + self.added
        share = f"{self.shared / either:.1%}" if either else "neither found anything"
        return [
            f"Against its statements, on {self.conversations:,} conversations that it did not learn from:",
            f"  findings that both make  {self.shared:,} of {either:,} ({share})",
            f"  missed, and added        {self.missed:,} and {self.added:,}",
            f"  messages ruled alike     {self.messages_alike:,} of {self.messages:,}",
        ]


def check_guard_destination(folder: Path) -> None:
    if (folder / GUARD_FILE).exists() and not (folder / READER_FOLDER / MANIFEST_FILE).exists():
        raise ICEMError(f"{folder} holds a guard that was not distilled. Choose another folder.")
    check_model_destination(folder / READER_FOLDER)


def split_conversations(path: Path, seed: int) -> tuple[list[Line], list[Line]]:
    """Those to learn from, and those to measure on."""
    lines = []
    for line in conversation_lines(path):
        try:
            read_conversation(line)
            lines.append(line)
        except ICEMError as error:
            logger.warning("%s, line %d is left out: %s", path, line.number, error)
    if len(lines) < _ONE_KEPT_ASIDE_IN:
        raise ICEMError(
            f"Distilling needs at least {_ONE_KEPT_ASIDE_IN} conversations, and {path} has {len(lines)}."
        )
    Random(seed).shuffle(lines)
    aside = min(len(lines) // _ONE_KEPT_ASIDE_IN, _MOST_KEPT_ASIDE)
    return lines[aside:], lines[:aside]


def distil(guard: Guard, lines: Sequence[Line], folder: Path, **training: Any) -> Guard:
    """`training` has options of `ICEM.train`."""
    definition = guard.definition
    statements = {name: each for name, each in definition.concepts.items() if isinstance(each, Statement)}
    if not statements:
        raise ICEMError(
            f"{definition.path} has no statement for an annotator, so there is nothing to distil."
        )
    if (folder / GUARD_FILE).resolve() == definition.path.resolve():
        raise ICEMError(f"{folder} holds the guard that is to be distilled. Choose another folder.")
    check_guard_destination(folder)
    written = [read_messages(example.messages) for example in definition.examples]
    written += [read_conversation(line).messages for line in lines]
    history = definition.history()
    scopes = [scope for messages in written for scope in scopes_of(history, messages, Given())]
    teacher = _Teacher(statements, scopes)
    task = Task(
        name=guard.name, concepts={name: Concept(statement=text) for text, name in teacher.names.items()}
    )
    model = ICEM.train(task, unlabelled=list(teacher.passages), annotator=cast(Any, teacher), **training)
    highest = model.reader.read(list(teacher.passages)).scores.max(axis=0).tolist()
    for name, score in zip(statements, highest, strict=True):
        if score <= TRUE_ABOVE:
            raise ICEMError(f"Too few texts bear out '{name}' for it to be learned. Give it `examples`.")
    # With its graph, the folder runs under icem-guard-lite.
    (model.export if can_export(model.decider.parts) else model.save)(folder / READER_FOLDER)
    write_with_models(definition.path, folder, partial(_distilled_model, definition.path.parent, folder))
    student = Guard.load(folder, device=training.get("device"))
    for name, statement in statements.items():
        statement.warn_of_mistakes(cast(Scored, student.definition.concepts[name]))
    return student


class _Teacher:
    """A guard's statements, with all that their examples taught them, as the annotator of a task."""

    spec = AnnotatorSpec(id="")

    def __init__(self, statements: Mapping[str, Statement], scopes: Sequence[Scope]) -> None:
        self._statements = statements
        # By each concept's statement in the task. Two of a guard's may be the same.
        self.names: dict[str, str] = {}
        # By the form in which the small model is shown it: a passage, and whether it is read whole.
        self.passages: dict[str, tuple[str, bool]] = {}
        for name, concept in statements.items():
            text = concept.statement.strip()
            self.names[f"{text} ({name})" if text in self.names else text] = name
            for whole in concept.scorers:
                for passage in _passages(concept, whole, scopes):
                    self.passages[as_seen(as_one_sentence(passage) if whole else passage)] = passage, whole
        scorers = [scorer for concept in statements.values() for scorer in concept.scorers.values()]
        self.identity = digest([cast(StatementScorer, scorer).identity for scorer in scorers])

    def score(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float] | ICEMError]:
        asked = [
            [self._reading(text, statement) for statement in statements] for text, statements in questions
        ]
        for scorer in {scorer for row in asked for scorer, _ in row}:  # In batches, which it remembers.
            scorer.scores([passage for row in asked for own, passage in row if own is scorer])
        return [[scorer.scores([passage])[0] or 0.0 for scorer, passage in row] for row in asked]

    def _reading(self, text: str, statement: str) -> tuple[Scorer, str]:
        passage, whole = self.passages.get(text, (text, False))
        scorers = self._statements[self.names[statement]].scorers
        return scorers.get(whole) or scorers[not whole], passage


def _passages(concept: Statement, whole: bool, scopes: Sequence[Scope]) -> list[str]:
    own = [scope for scope in scopes if concept.reads(scope.judged)]
    passages = []
    for text in (*concept.examples, *concept.counterexamples, *(scope.judged.text for scope in own)):
        with suppress(ICEMError):  # It is unknown to the small model as well.
            passages += [passage for passage, _ in concept.passages(text, whole)[0]]
    for scope in own if concept.context else ():
        with suppress(ICEMError):
            passages += filter(None, [concept.in_context(scope.judged, scope, whole)])
    scorer = cast(StatementScorer, concept.scorers[whole])
    if scorer.undone_by:
        some, endings = (
            list(dict.fromkeys(passages))[:_SEARCHED_FOR_A_YES],
            phrase("afterthoughts").splitlines(),
        )
        true = [text for text, score in zip(some, scorer.scores(some), strict=True) if score > TRUE_ABOVE]
        passages += map(" ".join, islice(product(true, endings), 0, None, 1 + len(true) // _YESES_IN_FULL))
    return passages


def _distilled_model(beside: Path, folder: Path, fields: Mapping[str, Any]) -> str | None:
    """The small model for a statement, and the way from the new folder to a model of the guard's own."""
    if "model" not in fields:
        return READER_FOLDER if "statement" in fields else None
    own = model_folder(beside, fields["model"])
    return os.path.relpath(own, folder) if own and own.parent != MODELS else None


def agreement(teacher: Guard, student: Guard, lines: Sequence[Line]) -> Agreement:
    def found(guard: Guard, line: Line) -> set[tuple[int, str, str]]:
        findings = check_conversation(guard, line).findings
        return {(place, str(finding.rule), repr(finding.call)) for place, finding in findings}

    messages = unlike = shared = missed = added = 0
    for line in lines:
        expected, made = found(teacher, line), found(student, line)
        messages += len(read_conversation(line).messages)
        unlike += len({place for place, _, _ in expected ^ made})
        shared += len(expected & made)
        missed += len(expected - made)
        added += len(made - expected)
    return Agreement(len(lines), messages, messages - unlike, shared, missed, added)
