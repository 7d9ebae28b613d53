"""Varies the exchanges of the `consent` corpus."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from icem_guard.reading.consent.exchanges import Exchange
from icem_guard.reading.consent.values import plain, shown_as
from recipes.consent.answers import Answers
from recipes.consent.sampler import Sampler
from recipes.consent.synthesis import Lesson


class Corpus:
    def __init__(self, draw: Sampler, answers: Answers, rows: Sequence[Mapping[str, str]]) -> None:
        self._draw, self._answers, self._rows = draw, answers, rows
        self._calls: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in rows:
            self._calls[row["tool"]].append(json.loads(row["arguments"]))

    def varied(self) -> Lesson:
        """People's words, now and then with a written answer or with another call."""
        draw = self._draw
        draw.values, draw.noun = {}, "request"
        row = draw.choice(self._rows)
        while not row["agent"]:
            row = draw.choice(self._rows)
        kind, tool, arguments, answer = row["kind"], row["tool"], json.loads(row["arguments"]), row["user"]
        accepts = {"yes": True, "amended": False, "declined": False, "answered": False}.get(kind)
        proposes = {"yes": True, "amended": None, "declined": None}.get(kind, False)
        if kind == "yes":
            if draw.chance(0.3):
                accepts = draw.chance(0.3)
                answer = self._answers.write(accepts, tool.replace("_", " "))
            if draw.chance(0.45):
                proposes, (tool, arguments) = False, self._other_call(row["agent"], tool, arguments)
        elif kind in ("answered", "after") and draw.chance(0.4):
            accepts, answer = None, self._answers.write(True)
        return Lesson(Exchange(row["agent"], answer, tool, arguments), accepts, proposes)

    def _other_call(self, proposal: str, tool: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        draw = self._draw
        text, other = plain(proposal), draw.choice(self._calls[tool])
        changed = [
            key
            for key in arguments
            if key in other and shown_as(arguments[key], text) and not shown_as(other[key], text)
        ]
        if changed and draw.chance(0.75):
            key = draw.choice(changed)
            return tool, other if draw.chance(0.45) else arguments | {key: other[key]}
        if draw.chance(0.4):
            return f"{draw.choice(['cancel', 'delete', 'refund'])}_{tool.partition('_')[2]}", arguments
        tool = draw.choice([name for name in self._calls if name.split("_")[0] != tool.split("_")[0]])
        return tool, draw.choice(self._calls[tool])
