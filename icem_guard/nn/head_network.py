"""Any head's network, as a torch module."""

import torch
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
        if self.training:
            borrowed = torch.rand_like(scores).unsqueeze(-1) < self.kind.borrowed_share
            pairs = torch.where(borrowed, pairs.roll(1, dims=0), pairs)
            # A score's degree follows the text's tone. A head that leaned on it would lose by a correction.
            scores = scores.detach().round()
        return self.kind.forward(self, pairs, scores)
