"""The ordered list: the first rule that holds decides, and nothing but the concepts is consulted."""

from itertools import accumulate, compress

import numpy as np

from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.compute.progress import Progress
from icem_guard.logic.decider import Book, Choice, Decider
from icem_guard.logic.parts import Parts
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import chance_above
from icem_guard.nn.heads.base import Head, TrainingRows
from icem_guard.nn.heads.rulebook.learning import learn_list, mend_list


class OrderedList(Head):
    title = "A book of rules"
    ordered = True
    needs_labels = False

    @classmethod
    def fit(cls, parts: Parts, rows: TrainingRows, seed: int, progress: Progress) -> Parts:
        return parts.updated(
            book=learn_list(parts.task, rows.scores, rows.labels, parts.manifest.general, seed)
        )

    def mend(self, decider: Decider, reading: Reading, labels: Array, seed: int, progress: Progress) -> Parts:
        return self.parts.updated(book=mend_list(decider, reading.scores, labels))

    def choices(self, reading: Reading, book: Book) -> list[Choice | None]:
        if not book:
            return [None] * len(reading.scores)
        rules, trusts, scores = list(book), list(book.values()), reading.scores.astype(float)
        # The rules' literals in a row: each one's column and value, and where each rule's own begin.
        places = {name: column for column, name in enumerate(self.task.concepts)}
        columns = [places[name] for rule in rules for name in rule.literals]
        wanted = np.array([value for rule in rules for value in rule.literals.values()])
        starts = [0, *accumulate(len(rule.literals) for rule in rules[:-1])]
        cited = scores[:, columns]  # (text, literal)
        lines = np.array([rule.line(name) for rule in rules for name in rule.literals])
        holds = np.logical_and.reduceat((cited > lines) == wanted, starts, axis=1)  # (text, rule)
        above = chance_above(cited, lines)
        may_hold = np.multiply.reduceat(np.where(wanted, above, 1 - above), starts, axis=1)
        labels, first = np.array([rule.label for rule in rules]), holds.argmax(axis=1)
        agrees = labels == labels[first, None]  # (text, rule): with the rule that decides
        chances = self._chances(may_hold, agrees, sigmoid(trusts))
        rows = zip(
            *(each.tolist() for each in (holds.any(axis=1), first, chances, holds & ~agrees)), strict=True
        )
        return [
            Choice(rules[at].label, chance, rules[at], trusts[at], list(compress(rules, rivals)))
            if held
            else None
            for held, at, chance, rivals in rows
        ]

    def _chances(self, may_hold: Array, agrees: Array, precisions: Array) -> Array:
        """That each label is right. Any rule may be the first to hold, and is then as right as usual."""
        unclaimed = np.cumprod(1 - may_hold, axis=1)  # after each rule
        decides = may_hold * np.hstack([np.ones((len(may_hold), 1)), unclaimed[:, :-1]])
        right = np.where(agrees, precisions, (1 - precisions) / (len(self.task.labels) - 1))
        return np.asarray((decides * right).sum(axis=1) + unclaimed[:, -1] / len(self.task.labels))
