"""How often each of a guard's rules held in a file of conversations, and how often rightly."""

from collections import Counter
from math import sqrt
from typing import NamedTuple

from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import Checked
from icem_guard.guard.ruling.actions import action_name

_Z = 1.96


class Share(NamedTuple):
    right: int
    total: int

    def __str__(self) -> str:
        """With Wilson's 95% interval, which holds for small counts."""
        if not self.total:
            return "–"
        middle, weight = self.right + _Z**2 / 2, self.total + _Z**2
        spread = _Z * sqrt(self.right * (self.total - self.right) / self.total + _Z**2 / 4)
        low, high = max(0, middle - spread) / weight, (middle + spread) / weight
        return f"{self.right / self.total:.1%} ({low:.0%} to {high:.0%})"

    def is_below(self, least: float) -> bool:
        return self.total > 0 and self.right / self.total < least


class Measure(NamedTuple):
    caught: int
    missed: int
    false_alarms: int

    @property
    def precision(self) -> Share:
        return Share(self.caught, self.caught + self.false_alarms)

    @property
    def recall(self) -> Share:
        return Share(self.caught, self.caught + self.missed)


class Summary:
    header = ("Rule", "On", "Action", "Findings", "Conversations", "With an unknown")
    measures_header = ("Label", "Precision", "Recall", "Caught", "Missed", "False alarms")

    def __init__(self, guard: Guard) -> None:
        rules = guard.definition.rules
        self._rules = dict.fromkeys((str(rule.rule), rule.stage, action_name(rule.action)) for rule in rules)
        self._findings: Counter[tuple[str, ...]] = Counter()
        self._conversations: Counter[tuple[str, ...]] = Counter()
        self._unknown: Counter[tuple[str, ...]] = Counter()
        self._outcomes: Counter[tuple[str, str]] = Counter()
        self.checked = self.malformed = self.with_findings = self.scored = 0

    def add(self, checked: Checked) -> None:
        self.malformed += checked.fault is not None
        self.checked += checked.fault is None
        self.with_findings += bool(checked.findings)
        self.scored += len(checked.expected)
        found = [((str(each.rule), each.stage, each.action), each.unknown) for _, each in checked.findings]
        self._findings.update(rule for rule, _ in found)
        self._conversations.update({rule for rule, _ in found})
        self._unknown.update(rule for rule, unknown in found if unknown)
        self._outcomes.update((label, kind) for _, label, kind in checked.outcomes())

    @property
    def rows(self) -> list[tuple[str, ...]]:
        counts = self._findings, self._conversations, self._unknown
        return [(*rule, *(f"{count[rule]:,}" for count in counts)) for rule in self._rules]

    @property
    def measures(self) -> dict[str, Measure]:
        """For each label that was expected or found in a message that has `expect`."""
        kinds, labels = ("caught", "missed", "false alarm"), sorted({label for label, _ in self._outcomes})
        return {label: Measure(*(self._outcomes[label, kind] for kind in kinds)) for label in labels}

    @property
    def measures_rows(self) -> list[tuple[str, ...]]:
        return [
            (label, str(each.precision), str(each.recall), *(f"{count:,}" for count in each))
            for label, each in self.measures.items()
        ]

    @property
    def headline(self) -> str:
        total = self._findings.total()
        findings = f"{total:,} finding{'s' * (total != 1)}"
        return f"{findings} in {self.with_findings:,} of {self.checked:,} conversations."
