"""What several test modules share."""

import importlib.util
import itertools
import os
import shutil
from pathlib import Path

import pytest

from icem_guard import Task

SAMPLES = Path(__file__).parents[1] / "samples"
SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL_NLI = "cross-encoder/nli-deberta-v3-xsmall"
MIXED_REVIEW = "The pasta was superb, but our waiter was rude and slow."
COLD_SOUP = "The soup was cold and bland."

TICKETS = Task(
    name="tickets",
    input="ticket",
    labels=("urgent", "routine"),
    concepts={
        "outage": {"statement": "A server is down.", "supports": "urgent"},
        "workaround": {"statement": "There is a workaround.", "supports": "routine"},
        "thanks": "The writer says thank you.",
    },
)
_SENTENCES = {
    "outage": (
        [
            "I would like a new mouse.",
            "Please add me to the mailing list.",
            "My desk needs a second monitor.",
        ],
        ["The server is down.", "Our mail server has crashed.", "The database server went down today."],
    ),
    "workaround": (["", "I am on the third floor."], ["We have a workaround.", "A workaround is in place."]),
    "thanks": (["", "Regards."], ["Thank you!", "Many thanks for your help."]),
}


def ticket_rows():
    """Tickets with a planted rule: outage & ~workaround => urgent."""
    rows = []
    for values in itertools.product((0, 1), repeat=3):
        concepts = dict(zip(_SENTENCES, values, strict=True))
        label = "urgent" if concepts["outage"] and not concepts["workaround"] else "routine"
        for sentences in itertools.product(*(_SENTENCES[name][value] for name, value in concepts.items())):
            rows.append({"ticket": " ".join(filter(None, sentences)), "label": label, **concepts})
    return rows


def needs_module(name):
    _require(importlib.util.find_spec(name), f"the package {name}")


def needs_program(name):
    return _require(shutil.which(name), f"the program {name}")


def _require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found
