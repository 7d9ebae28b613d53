"""Teaches a guard's statements to one small model, and writes the guard that uses it."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from icem_guard.compute.progress import Progress, bars_or
from icem_guard.compute.resources import MANIFEST_FILE, MODELS
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.scorers import StatementScorer, as_one_sentence
from icem_guard.guard.concepts.statement import Statement
from icem_guard.guard.conversation.history import History
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.guard.definition.sources import GUARD_FILE, model_folder
from icem_guard.guard.exporting import write_with_models
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import check_conversation
from icem_guard.guard.logs.files import Line, conversation_lines, read_conversation
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Concept, Task
from icem_guard.model import ICEM
from icem_guard.saved.export import can_export
from icem_guard.saved.folders import check_model_destination
from icem_guard.tables.labelled import Examples

logger = logging.getLogger(__name__)

READER_FOLDER = "reader"
_ONE_KEPT_ASIDE_IN = 5
_MOST_KEPT_ASIDE = 200
_MOST_WITHDRAWALS = 60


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


def distil(
    guard: Guard, lines: Sequence[Line], folder: Path, *, max_annotate: int | None = None, **training: Any
) -> Guard:
    """`training` has options of `ICEM.train`. `max_annotate` limits the passages of each statement."""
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
    conversations = [definition.history().continued(messages) for messages in written]
    with bars_or(None) as progress:
        lessons = [
            {
                text: score
                for whole in each.scorers
                for text, score in _lessons(each, whole, conversations, max_annotate, progress).items()
            }
            for each in statements.values()
        ]
    texts = list(dict.fromkeys(text for scores in lessons for text in scores))
    cells = np.array([[scores.get(text, np.nan) for scores in lessons] for text in texts], dtype=np.float32)
    for name, scores in zip(statements, lessons, strict=True):
        if not any(score > TRUE_ABOVE for score in scores.values()):
            raise ICEMError(f"No text bears out '{name}', so it cannot be learned. Give it `examples`.")
    task = Task(
        name=guard.name, concepts={name: Concept(statement=s.statement) for name, s in statements.items()}
    )
    model = ICEM.train(task, Examples(texts, [None] * len(texts), cells), regime="supervised", **training)
    # With its graph, the folder runs under icem-guard-lite.
    (model.export if can_export(model.decider.parts) else model.save)(folder / READER_FOLDER)
    write_with_models(definition.path, folder, partial(_distilled_model, definition.path.parent, folder))
    return Guard.load(folder, device=training.get("device"))


def _lessons(
    concept: Statement, whole: bool, conversations: Sequence[History], limit: int | None, progress: Progress
) -> dict[str, float]:
    """The annotator's score for each passage, in the form in which the small model will be shown it."""
    passages = list(dict.fromkeys(_passages(concept, whole, conversations)))[:limit]
    scorer = concept.scorers[whole]
    assert isinstance(scorer, StatementScorer)
    scores = dict(zip(passages, scorer.kept_scores(passages, progress), strict=True))
    scores |= dict.fromkeys(scorer.concept.examples, 1.0) | dict.fromkeys(scorer.concept.counterexamples, 0.0)
    if scorer.undone_by:
        # Logs have few of these, and they are the ones that must not pass.
        true = [passage for passage, score in scores.items() if score > TRUE_ABOVE][:_MOST_WITHDRAWALS]
        for passage, ending in zip(true, cycle(phrase("withdrawals").splitlines())):
            scores[f"{passage} {ending}"] = 0.0
        # Without these, it would learn that any sentence after a yes takes it back.
        for passage, ending in zip(true * 2, cycle(phrase("asides").splitlines())):
            scores[f"{passage} {ending}"] = scores[passage]
    return {as_one_sentence(text) if whole else text: score for text, score in scores.items()}


def _passages(concept: Statement, whole: bool, conversations: Sequence[History]) -> Iterator[str]:
    for history in conversations:
        for part in history.parts:
            if part.stage != concept.stage:
                continue
            try:
                yield from (passage for passage, _ in concept.passages(part.text, whole)[0])
            except ICEMError:  # It is unknown to the small model as well.
                continue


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
