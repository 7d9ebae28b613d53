"""The choices that training is given."""

from pydantic import NonNegativeInt, PositiveInt

from icem_guard.engines import Ray
from icem_guard.logic.documents import Value
from icem_guard.logic.parts import Regime
from icem_guard.nn.heads import HeadName


class Settings(Value):
    head: HeadName
    regime: Regime | None
    encoder: str
    tune: bool | None
    max_annotate: PositiveInt | None
    epochs: PositiveInt | None
    seed: NonNegativeInt
    engine: Ray | None = None

    def tunes(self, regime: Regime | None) -> bool:
        return regime != "self-supervised" if self.tune is None else self.tune
