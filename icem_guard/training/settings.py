"""The choices that training is given."""

from pydantic import NonNegativeInt, PositiveInt

from icem_guard.engines import Ray
from icem_guard.logic.documents import Value
from icem_guard.logic.parts import Regime
from icem_guard.nn.heads import DEFAULT_HEAD, HEADS, HeadName
from icem_guard.reading.encoders import DEFAULT_ENCODER


class Settings(Value):
    head: HeadName = DEFAULT_HEAD
    regime: Regime | None = None
    encoder: str = DEFAULT_ENCODER
    tune: bool | None = None
    in_context: bool | None = None
    quantise: bool = True
    max_annotate: PositiveInt | None = None
    epochs: PositiveInt | None = None
    seed: NonNegativeInt = 0
    engine: Ray | None = None

    def tunes(self, regime: Regime | None) -> bool:
        return regime != "self-supervised" if self.tune is None else self.tune

    def reads_in_context(self, tuning: bool) -> bool:
        return tuning and HEADS[self.head].wants_context if self.in_context is None else self.in_context
