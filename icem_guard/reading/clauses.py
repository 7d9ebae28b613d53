"""Evidence from the reader's own attention: the clauses whose tokens make a concept true."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.results import Span
from icem_guard.reading.passages import Cut
from icem_guard.reading.spans import clause_spans

# A neighbouring clause joins the evidence if it has this much of the best one's part in the score.
_SHARE_TO_JOIN = 0.5
_LONGEST_EVIDENCE = 200
_REREADINGS = 3


class Scored(NamedTuple):
    cut: Cut
    scores: Array  # (window, concept)
    token_parts: Sequence[Array]

    def texts(self) -> Iterator[Span]:
        """Each text's range of windows."""
        return pairwise([0, *accumulate(self.cut.windows.counts)])

    def clause(self, window: int, column: int) -> Span:
        """The one whose tokens add most to the score, with any neighbour that adds nearly as much."""
        sentence, encoding, (first, last) = self.cut.passages[window]
        starts = np.array([start for start, _ in encoding.offsets[first:last]])
        if not len(starts):
            return sentence.span
        parts = self.token_parts[window][: len(starts), column]
        # An LLM encoder gives one vector for the sentence, and then every token counts alike.
        parts = parts if len(parts) == len(starts) else np.ones(len(starts))
        clauses = clause_spans(sentence.text)
        owners = np.searchsorted([start for start, _ in clauses[1:]], starts, side="right")
        added = np.bincount(owners, np.maximum(parts, 0), len(clauses))
        best = int(added.argmax())
        beside = (at for at in (best - 1, best + 1) if 0 <= at < len(clauses))
        joined = [best, *(at for at in beside if added[at] > _SHARE_TO_JOIN * added[best])]
        start, end = clauses[min(joined)][0], clauses[max(joined)][1]
        return sentence.excerpt.source(*((start, end) if end - start <= _LONGEST_EVIDENCE else clauses[best]))


def telling_clauses(
    texts: Sequence[str], lines: Array, scored: Scored, score: Callable[[Sequence[str]], Scored]
) -> list[dict[int, list[Span]]]:
    """For each text and concept column, the strongest span and then the others in order.

    Sentences are read alone, so only one that holds a concept up is read again, without its spans.
    """
    found: dict[tuple[int, int, Span], list[Span]] = {}
    for row, (first, last) in enumerate(scored.texts()):
        for column in np.flatnonzero(lines[row] < 1).tolist():
            truest, *others = (first + np.argsort(-scored.scores[first:last, column], kind="stable")).tolist()
            for window in [truest, *(at for at in others if scored.scores[at, column] > lines[row, column])]:
                place = row, column, scored.cut.passages[window].sentence.span
                found.setdefault(place, []).append(scored.clause(window, column))
    unsettled = list(found)
    for _ in range(_REREADINGS):
        blanked = {place: _blanked(texts[place[0]], place[2], found[place]) for place in unsettled}
        if not (remains := {place: rest for place, rest in blanked.items() if any(map(str.isalnum, rest))}):
            break
        again, unsettled = score(list(remains.values())), []
        for (row, column, sentence), (first, last) in zip(remains, again.texts(), strict=True):
            window = first + int(again.scores[first:last, column].argmax())
            if again.scores[window, column] > lines[row, column]:
                start, end = again.clause(window, column)
                found[row, column, sentence].append((sentence[0] + start, sentence[0] + end))
                unsettled.append((row, column, sentence))
    evidence: list[dict[int, list[Span]]] = [{} for _ in texts]
    for (row, column, _sentence), spans in found.items():
        evidence[row].setdefault(column, []).extend(spans)
    return [{column: _apart(spans) for column, spans in each.items()} for each in evidence]


def _blanked(text: str, sentence: Span, spans: Sequence[Span]) -> str:
    """With spaces, so that what remains keeps its offsets."""
    characters = list(text[slice(*sentence)])
    for start, end in spans:
        characters[start - sentence[0] : end - sentence[0]] = " " * (end - start)
    return "".join(characters)


def _apart(spans: Sequence[Span]) -> list[Span]:
    """Those that overlap become one. The one that holds the first stays first."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return sorted(merged, key=lambda span: not span[0] <= spans[0][0] < span[1])
