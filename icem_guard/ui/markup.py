"""HTML for the page. Every value passes through Jinja's escaping, so users' text stays text."""

import re
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from icem_guard.logic.decider import OFF_TOPIC, PARTLY_UNREAD, UNREAD, UNSURE
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.scores import score_figures, score_heading
from icem_guard.logic.wording import percent, rule_in_words, spoken
from icem_guard.ui.wording import for_the_page

# Below this likeness two explanations are simply different, and marks would cover them.
_WORTH_MARKING = 0.5


def render(template: str, part: str, *given: Any, **values: Any) -> str:
    """One macro of one template."""
    return str(getattr(_environment.get_template(f"{template}.html").module, part)(*given, **values)).strip()


def message(text: str, kind: str = "quiet") -> str:
    """`kind` is "error", "warning" or "done" for a coloured box. No text gives nothing."""
    return render("parts", "message", text, kind) if text else ""


def changed_pieces(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in order, each piece with whether `other` lacks it."""
    words, other_words = (re.findall(r"\s*\S+\s*", whole) for whole in (text, other))
    keys, other_keys = ([word.strip() for word in group] for group in (words, other_words))
    matcher = SequenceMatcher(None, other_keys, keys, autojunk=False)
    if matcher.ratio() < _WORTH_MARKING:
        return [(text, False)]
    return [("".join(words[j:k]), tag != "equal") for tag, _, _, j, k in matcher.get_opcodes() if j < k]


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {
    "percent": partial(percent, decimals=0),
    "duration": _duration,
    "spoken": spoken,
    "counted": counted,
    "commas": "{:,}".format,
    "for_the_page": for_the_page,
}
_environment.globals |= {
    "TRUE_ABOVE": TRUE_ABOVE,
    "UNSURE": UNSURE,
    "NOT_READ": (OFF_TOPIC, PARTLY_UNREAD, UNREAD),
    "rule_in_words": rule_in_words,
    "score_heading": score_heading,
    "score_figures": score_figures,
    "changed_pieces": changed_pieces,
}
