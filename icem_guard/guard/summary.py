"""How often each of a guard's rules held in a file of conversations."""

from collections import Counter

from icem_guard.guard.actions import action_name
from icem_guard.guard.conversations import Checked
from icem_guard.guard.guard import Guard


class Summary:
    header = ("Rule", "On", "Action", "Findings", "Conversations", "With an unknown")

    def __init__(self, guard: Guard) -> None:
        rules = guard.definition.rules
        self._rules = dict.fromkeys((str(rule.rule), rule.stage, action_name(rule.action)) for rule in rules)
        self._findings: Counter[tuple[str, ...]] = Counter()
        self._conversations: Counter[tuple[str, ...]] = Counter()
        self._unknown: Counter[tuple[str, ...]] = Counter()
        self.checked = self.malformed = self.with_findings = 0

    def add(self, checked: Checked) -> None:
        self.malformed += checked.fault is not None
        self.checked += checked.fault is None
        self.with_findings += bool(checked.findings)
        found = [((str(each.rule), each.stage, each.action), each.unknown) for _, each in checked.findings]
        self._findings.update(rule for rule, _ in found)
        self._conversations.update({rule for rule, _ in found})
        self._unknown.update(rule for rule, unknown in found if unknown)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        counts = self._findings, self._conversations, self._unknown
        return [(*rule, *(f"{count[rule]:,}" for count in counts)) for rule in self._rules]

    @property
    def headline(self) -> str:
        total = self._findings.total()
        return f"{total:,} findings in {self.with_findings:,} of {self.checked:,} conversations."
