"""Hands a guard to the writer of replies, as a function."""

from icem_guard.errors import ICEMError
from icem_guard.generation.replies import Screen, Screening
from icem_guard.guard.guard import Guard
from icem_guard.guard.ruling.results import Finding


def screen_by(guard: Guard) -> Screen:
    if not any(rule.stage == "reply" for rule in guard.definition.rules):
        raise ICEMError(f"The guard '{guard.name}' has no rule with `on: reply`, so it would check nothing.")

    concepts = guard.definition.concepts
    of_replies = {name for name, one in concepts.items() if getattr(one, "stage", None) == "reply"}

    def needs_whole(finding: Finding) -> bool:
        """What one sentence lacks, such as an apology, another may have."""
        return any(name in of_replies and not value for name, value in finding.rule.literals.items())

    def screen(text: str, reply: str, whole: bool) -> Screening:
        ruling = guard.check([{"role": "user", "content": text}, {"role": "assistant", "content": reply}])
        # There is no person to ask and no later turn to steer, so all but a redaction is a refusal.
        objections = [
            f"The guard found {finding.label}. {_advice(finding)}"
            for finding in ruling.findings
            if finding.action != "redact" and not finding.shadow and (whole or not needs_whole(finding))
        ]
        return Screening(ruling.text, " ".join(dict.fromkeys(map(str.strip, objections))) or None)

    return screen


def _advice(finding: Finding) -> str:
    return (finding.says or "") if finding.action in ("retry", "steer") else ""
