"""Evidence from any scorer, by reading clauses alone and by deleting them."""

from collections.abc import Callable, Generator, Sequence
from itertools import pairwise

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.results import Span
from icem_guard.reading.cleaning import visible
from icem_guard.reading.spans import clause_spans

Score = Callable[[Sequence[str]], Array]

_LONGEST_SPAN = 200
_CLAUSES_JOINED = 4
# Only this much on either side is read again, so the cost does not grow with the text.
_CONTEXT = 400


def find_evidence(texts: Sequence[str], lines: Array, score: Score) -> list[dict[int, list[Span]]]:
    """One span for each (text, column of `score`) whose line is under 1.

    The texts' searches go in step, so that each round of theirs is one batch.
    """
    seen = [visible(text).excerpt for text in texts]
    evidence: list[dict[int, Span]] = [{} for _ in texts]
    searches = list(map(_search, (each.text for each in seen), lines, evidence))
    asking = {search: passages for search in searches if (passages := next(search))}
    while asking:
        scores = score([passage for passages in asking.values() for passage in passages])
        answers = np.split(scores, np.cumsum(list(map(len, asking.values())))[:-1])
        answered = zip(asking, answers, strict=True)
        asking = {search: passages for search, answer in answered if (passages := search.send(answer))}
    return [
        {column: [each.source(*span)] for column, span in spans.items()}
        for each, spans in zip(seen, evidence, strict=True)
    ]


def _search(text: str, lines: Array, evidence: dict[int, Span]) -> Generator[list[str], Array, None]:
    """Fills `evidence`. It yields passages and is sent their scores, until it yields none.

    The span starts as the clause that scores highest alone. It grows to take in the next best ones until
    deleting it makes the concept false. If no short span does that, the best clause stands.
    """
    clauses, concepts = clause_spans(text), np.flatnonzero(lines < 1).tolist()
    evidence |= dict.fromkeys(concepts, clauses[0])
    alone = yield [text[start:end] for start, end in clauses] if concepts and len(clauses) > 1 else []
    candidates = {column: _growing_spans(clauses, alone[:, column]) for column in concepts}
    evidence |= {column: spans[0] for column, spans in candidates.items()}
    remainders: dict[Span, Array] = {}
    for step in range(_CLAUSES_JOINED):
        trying = {column: spans[step] for column, spans in candidates.items() if len(spans) > max(step, 1)}
        if fresh := [span for span in set(trying.values()) if span not in remainders]:
            remainders |= zip(fresh, (yield [_without(text, span) for span in fresh]), strict=True)
        for column, span in trying.items():
            if remainders[span][column] <= lines[column]:
                evidence[column] = span
                del candidates[column]
    yield []


def evidence_pieces(
    text: str, evidence: Sequence[tuple[str, Span]]
) -> list[tuple[str, list[str], list[str]]]:
    """The whole text in order: each piece, the concepts it is evidence for, and those that end with it."""
    cuts = sorted({0, len(text), *(edge for _, span in evidence for edge in span)})
    return [
        (
            text[start:end],
            [name for name, (first, last) in evidence if first <= start and end <= last],
            [name for name, (_, last) in evidence if last == end],
        )
        for start, end in pairwise(cuts)
    ]


def _growing_spans(clauses: Sequence[Span], scores: Array) -> list[Span]:
    best, *others = (clauses[index] for index in np.argsort(-scores, kind="stable")[:_CLAUSES_JOINED])
    spans = [best]
    for start, end in others:
        wider = min(start, spans[-1][0]), max(end, spans[-1][1])
        # A span that takes in the whole text would point at nothing.
        if wider not in (spans[-1], (clauses[0][0], clauses[-1][1])) and wider[1] - wider[0] <= _LONGEST_SPAN:
            spans.append(wider)
    return spans


def _without(text: str, span: Span) -> str:
    return text[max(0, span[0] - _CONTEXT) : span[0]] + text[span[1] : span[1] + _CONTEXT]
