"""Which label an LLM's words conclude. A label word may also be denied, or merely describe something."""

import re
from typing import NamedTuple

from icem_guard.logic.task import Task
from icem_guard.logic.wording import spoken

_WHOLE = "review|text|message|label|verdict|sentiment|rating|result|answer|category|class|one|overall|tone"
_QUALIFIERS = r"(?:(?:an?|not|very|quite|really|\w+ly|still|therefore|thus|overall|rather) )*"
_DENIAL = re.compile(
    r"(?:\b(?:not|never|no|non|neither|nor|hardly|cannot|rather than|instead of|far from)|n['’]t)"
    r"(?: (?!(?:only|so|and|but|thus|hence)\b)\w+){0,3}[ -]$"
)
_SUBJECT = re.compile(rf"(\w+)(?: (?:is|was|are|were|seems?|seemed|feels?|felt)(?:n['’]t)?) {_QUALIFIERS}$")
_ENDS_THE_THOUGHT = (
    r"\s*(?:$|[^\w\s])"
    r"| (?:because|since|as|due|given|under|by|and|but|or|though|despite|here|rather|instead)\b"
)


class Conclusion(NamedTuple):
    label: str | None  # the last one that the words affirm
    denied: set[str]


def conclusion_of(text: str, task: Task) -> Conclusion:
    labels = {spoken(label).casefold(): label for label in task.labels}
    words = re.sub(r"[\"“”*`]|(?<!\w)['‘]|['’](?!\w)", "", spoken(text).casefold())
    whole = f"{_WHOLE}|{re.escape(spoken(task.input).casefold())}"
    # Longest first, so that "not depressed" is a label and not a denial.
    names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    concluded, denied = None, set()
    for found in re.finditer(rf"(?<!\w)(?:{names})(?={_ENDS_THE_THOUGHT}| (?:{whole})\b)", words):
        before = words[max(0, found.start() - 80) : found.start()]
        subject = _SUBJECT.search(before)
        if subject and not re.fullmatch(f"{whole}|it|this|that|which", subject[1]):
            continue
        if _DENIAL.search(before):
            denied.add(labels[found[0]])
        else:
            concluded = labels[found[0]]
    return Conclusion(concluded, denied)
