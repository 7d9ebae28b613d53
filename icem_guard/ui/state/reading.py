"""Deciding on many texts, in steps small enough to watch and to cancel."""

import time
from collections.abc import Iterator, Sequence

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.results import Prediction
from icem_guard.model import ICEM

_SECONDS_A_STEP = 1.0
_MOST_AT_ONCE = 128


def decide_each(model: ICEM, texts: Sequence[str], progress: Progress, stage: str) -> Iterator[Prediction]:
    """A text that the model refuses gets no decision, with the refusal as its reason."""
    done, size = 0, 4
    while done < len(texts):
        progress(stage, done, len(texts))
        began, chunk = time.monotonic(), texts[done : done + size]
        try:
            yield from model.predict(chunk)
        except ICEMError:
            yield from (_decide_one(model, text) for text in chunk)
        done += len(chunk)
        # Models differ a hundredfold in speed, so the step grows only while it stays quick.
        if time.monotonic() - began < _SECONDS_A_STEP / 2:
            size = min(size * 2, _MOST_AT_ONCE)


def _decide_one(model: ICEM, text: str) -> Prediction:
    try:
        return model.predict(text)
    except ICEMError as error:
        return Prediction(
            label=None, confidence=0, concepts={}, reason=str(error), fingerprint=model.fingerprint
        )
