"""An LLM as annotator: a local one under outlines, or a chat model through structured output."""

import textwrap
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError, create_model

from icem_guard.compute.arrays import fit_logistic, logit, sigmoid
from icem_guard.compute.caches import digest
from icem_guard.compute.resources import PROMPTS
from icem_guard.errors import ICEMError, first_problem
from icem_guard.llms.base import LLM, ReplyError, Request
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.documents import read_yaml
from icem_guard.logic.parts import AnnotatorSpec

if TYPE_CHECKING:
    from icem_guard.llms.local import LocalLLM

Answer = Literal["yes", "no", "not mentioned"]
_ANSWERS = [" yes", " no", " not mentioned"]
_CHAT_ATTEMPTS = 2


def _passages(text: str, characters: int) -> list[str]:
    return [text] if len(text) <= characters else textwrap.wrap(text, characters)


class LocalAnnotator:
    """The probability of "yes" among the allowed answers, in the passage where it is highest."""

    def __init__(self, llm: "LocalLLM", spec: AnnotatorSpec) -> None:
        self._llm, self.spec = llm, spec
        self._prompt = load_prompt("annotate")
        self._probes = read_yaml(PROMPTS / "annotate_probes.yaml")["probes"]
        self.identity = digest(llm.identity, self._prompt.model_dump(), self._probes)

    def score(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float] | ICEMError]:
        return [sigmoid(self._leaning.rescale(logit(row))).tolist() for row in self._raw_scores(questions)]

    @cached_property
    def _leaning(self) -> Scaling:
        """Undoes this LLM's bias, as measured on questions whose answers are known."""
        scores = self._raw_scores(
            [(probe["text"], probe["made"] + probe["not_made"]) for probe in self._probes]
        )
        truth = [[1.0] * len(probe["made"]) + [0.0] * len(probe["not_made"]) for probe in self._probes]
        logits = logit(np.concatenate(scores))
        # Standardised, since a small LLM's raw scores all lie near one half and a large one's near 0 or 1.
        spread = logits.std() + 1e-6
        features = np.stack([(logits - logits.mean()) / spread, np.ones_like(logits)], axis=1)
        slope, shift = fit_logistic(features, np.concatenate(truth), prior=(1, 0), strength=0.5)
        scale = max(slope, 0.1) / spread
        return Scaling(scale=[scale], shift=[shift - scale * logits.mean()])

    def _raw_scores(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float]]:
        requests, places = [], []
        for row, (text, statements) in enumerate(questions):
            # A text's questions stay together, so that the LLM reads the text once for all of them.
            for passage in _passages(text, 1_200):
                messages = self._prompt.messages(text=passage)
                for column, statement in enumerate(statements):
                    opening = self._prompt.phrases["opening"].format(statement=statement)
                    requests.append(Request(messages, opening=opening))
                    places.append((row, column))
        scores = [[0.0] * len(statements) for _, statements in questions]
        for (row, column), answers in zip(places, self._llm.choose(requests, _ANSWERS), strict=True):
            scores[row][column] = max(scores[row][column], float(answers[0]))
        return scores


class ChatAnnotator:
    """1 for "yes" and 0 otherwise: a chat model gives answers, not their probabilities."""

    def __init__(self, llm: LLM, spec: AnnotatorSpec) -> None:
        self._llm, self.spec = llm, spec
        self._prompt = load_prompt("annotate_chat")
        self.identity = digest(llm.identity, self._prompt.model_dump())

    def score(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float] | ICEMError]:
        parts = [
            (row, passage, statements)
            for row, (text, statements) in enumerate(questions)
            for passage in _passages(text, 12_000)
        ]
        answers: dict[int, list[float] | ICEMError] = {}
        pending = list(range(len(parts)))
        for attempt in range(_CHAT_ATTEMPTS):
            replies = self._llm.generate([self._request(*parts[part][1:], attempt) for part in pending])
            for part, reply in zip(pending, replies, strict=True):
                answers[part] = _read(reply, len(parts[part][2]))
            pending = [part for part in pending if isinstance(answers[part], ReplyError)]
        scores: list[list[float] | ICEMError] = [[0.0] * len(statements) for _, statements in questions]
        for part, (row, _, _) in enumerate(parts):
            so_far, answer = scores[row], answers[part]
            if isinstance(so_far, list):
                scores[row] = answer if isinstance(answer, ICEMError) else list(map(max, so_far, answer))
        return scores

    def _request(self, passage: str, statements: Sequence[str], attempt: int) -> Request:
        form = _form(len(statements))
        listed = "\n".join(
            self._prompt.phrases["statement"].format(key=key, statement=statement)
            for key, statement in zip(form.model_fields, statements, strict=True)
        )
        messages = self._prompt.messages(text=passage, statements=listed)
        return Request(messages, form.model_json_schema(), 16 * len(statements) + 16, attempt)


def _form(size: int) -> type[BaseModel]:
    fields: dict[str, Any] = {f"s{number + 1}": (Answer, ...) for number in range(size)}
    return create_model("Answers", **fields)


def _read(reply: str | ICEMError, size: int) -> list[float] | ICEMError:
    if isinstance(reply, ICEMError):
        return reply
    try:
        return [float(answer == "yes") for _, answer in _form(size).model_validate_json(reply)]
    except ValidationError as error:
        return ReplyError(f"The reply does not follow the schema: {first_problem(error)}")
