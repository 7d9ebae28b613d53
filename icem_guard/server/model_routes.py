"""A model's route."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from fastapi import HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field

from icem_guard.guard.logs.audit import Record, stamped, with_text
from icem_guard.guard.logs.audit_records import prediction_record
from icem_guard.logic.results import Prediction
from icem_guard.logic.texts import check_text
from icem_guard.model import ICEM
from icem_guard.server.batching import BATCH_SIZE, Batcher
from icem_guard.server.errors import callers_fault
from icem_guard.server.metrics import Recorder
from icem_guard.server.reloading import Live

MOST_TEXTS = 10_000
# What any text costs, however short, in characters' worth of work.
_COST_OF_A_TEXT = 30


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str] = Field(examples=[["The pasta was superb, but our waiter was rude and slow."]])
    evidence: bool = Field(default=False, description="Add the span that makes each true concept true.")


class Predictions(BaseModel):
    predictions: list[Prediction]


class _Job(NamedTuple):
    model: ICEM
    evidence: bool
    texts: list[str]


class ModelRoutes:
    def __init__(self, live: Live[ICEM], recorder: Recorder) -> None:
        self._live, self._recorder = live, recorder
        self._batcher = Batcher(self._decide)

    async def predict(self, body: Texts) -> Response:
        """Decide on each text. The predictions are in the texts' order."""
        if len(body.texts) > MOST_TEXTS:
            raise HTTPException(413, f"There are {len(body.texts):,} texts, and the limit is {MOST_TEXTS:,}.")
        with callers_fault():
            for index, text in enumerate(body.texts):
                check_text(text, f"The text at index {index}")
        # One model answers the whole request, even if another is loaded meanwhile.
        model, made = self._live.current, []
        # A long request joins the queue again for each portion, so that short ones get in between.
        for portion, size in _portions(body.texts):
            made += await self._batcher(_Job(model, body.evidence, portion), size)
        return Response(Predictions(predictions=made).model_dump_json(), media_type="application/json")

    def _decide(self, jobs: list[_Job]) -> list[list[Prediction]]:
        alike: dict[tuple[ICEM, bool], list[str]] = {}
        for job in jobs:
            alike.setdefault((job.model, job.evidence), []).extend(job.texts)
        made = {key: iter(key[0].predict(texts, evidence=key[1])) for key, texts in alike.items()}
        answers = [list(islice(made[job.model, job.evidence], len(job.texts))) for job in jobs]
        if self._recorder.keeps_records:
            self._recorder.write(
                [line for each in zip(jobs, answers, strict=True) for line in self._lines(*each)]
            )
        for predictions in answers:
            for prediction in predictions:
                self._recorder.count(prediction.label, prediction.rule, "pass")
        self._recorder.batches.observe(len(jobs))
        return answers

    def _lines(self, job: _Job, predictions: list[Prediction]) -> Iterator[Record]:
        """As the middleware writes them, so that `replay` reads both."""
        how = {"action": "pass", "shadow": False, "failed": False}
        for text, prediction in zip(job.texts, predictions, strict=True):
            record = prediction_record(job.model.task.name, "input", None, prediction) | how
            yield stamped(with_text(record, text) if self._recorder.keeps_text else record, None)


def _portions(texts: list[str]) -> Iterator[tuple[list[str], int]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + _COST_OF_A_TEXT
        if size >= BATCH_SIZE or end == len(texts):
            yield texts[start:end], size
            start, size = end, 0
