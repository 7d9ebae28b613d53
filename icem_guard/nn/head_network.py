"""Any head's network, as a torch module."""

from torch import Tensor, nn

from icem_guard.nn.heads.base import Head

_HIDDEN = 64


class HeadNetwork(nn.ModuleDict):
    def __init__(self, kind: type[Head], concepts: int, labels: int) -> None:
        super().__init__()
        self.kind = kind
        for name, inputs in kind.perceptrons(concepts).items():
            self[name] = nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.LeakyReLU(), nn.Linear(_HIDDEN, labels))

    def forward(self, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return self.kind.forward(self, pairs, scores)
