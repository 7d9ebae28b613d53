"""Tunes an entailment annotator's upper layers on the cells that a person labelled."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from sklearn.metrics import average_precision_score
from tokenizers import Encoding
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import cached_folder, digest
from icem_guard.compute.devices import batches_by_length, token_budget
from icem_guard.compute.graphs import torch_graph
from icem_guard.compute.hub import fetch, loading
from icem_guard.compute.progress import Progress
from icem_guard.logic.parts import Weights, weights_digest
from icem_guard.logic.wording import percent
from icem_guard.reading.annotators.entailment import EntailmentModel, pair_inputs
from icem_guard.reading.annotators.pair_classifier import PairClassifier

logger = logging.getLogger(__name__)

FEWEST_TRUE_CELLS = 10
_MOST_TRUE_CELLS = 300
_FALSE_FOR_EACH_TRUE = 3
_HELD_OUT_SHARE = 0.2
_EPOCHS = 3
_BATCH = 24
_RATE = 7e-5
_WEIGHTS_FILE = "tuned.safetensors"


class Lesson(NamedTuple):
    texts: Sequence[str]
    statements: Sequence[str]
    truth: Array  # (text, statement), NaN where nobody gave a value
    guesses: Array  # the cheap model's, which tell the false cells that look true

    def pairs(self, cells: Array) -> list[tuple[str, str]]:
        return [(self.texts[row], self.statements[column]) for row, column in cells]

    def sample(self, rows: Array, random: np.random.Generator, most_true: int = _MOST_TRUE_CELLS) -> Array:
        """(row, column) of true cells and of more false ones, shuffled. Look-alikes are drawn most."""
        true, false = (np.argwhere((self.truth == value) & rows[:, None]) for value in (1, 0))
        true = random.permutation(true)[:most_true]
        luck = np.log(self.guesses[tuple(false.T)] + 0.004) + random.gumbel(size=len(false))
        false = false[np.argsort(-luck)[: _FALSE_FOR_EACH_TRUE * len(true)]]
        return random.permutation(np.concatenate([true, false]))


def pairs_to_tune_on(truth: Array) -> int:
    return _EPOCHS * (1 + _FALSE_FOR_EACH_TRUE) * min(int((truth == 1).sum()), _MOST_TRUE_CELLS)


def tune(annotator: EntailmentModel, lesson: Lesson, seed: int, device: str, progress: Progress) -> Weights:
    """The tuned weights, or none if they do no better on held-out rows. Either outcome is cached."""

    def build(folder: Path) -> None:
        save_file(dict(_tune(annotator, lesson, seed, device, progress)), folder / _WEIGHTS_FILE)

    key = digest(
        annotator.identity, lesson.texts, lesson.statements, str(lesson.truth.tolist()), seed, device, _RATE
    )
    return load_file(cached_folder("teachers", key, build) / _WEIGHTS_FILE)


def tuned_annotator(annotator: EntailmentModel, weights: Weights, device: str) -> EntailmentModel:
    module = _load(annotator)
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, strict=False)
    return annotator.running(torch_graph(module, device), digest(annotator.identity, weights_digest(weights)))


def _tune(annotator: EntailmentModel, lesson: Lesson, seed: int, device: str, progress: Progress) -> Weights:
    random = np.random.default_rng(seed)
    held_out = random.permutation(len(lesson.texts)) < _HELD_OUT_SHARE * len(lesson.texts)
    exam = lesson.sample(held_out, random, _MOST_TRUE_CELLS // 4)
    if len(set(lesson.truth[tuple(exam.T)])) < 2:
        logger.info("The annotator is not tuned: the held-out rows are too few to show that it would gain.")
        return {}
    # The last epoch comes after the comparison, so it can learn from the held-out rows too.
    epochs = [lesson.sample(~held_out, random) for _ in range(_EPOCHS - 1)]
    epochs.append(lesson.sample(np.ones_like(held_out), random))
    tuner = _Tuner(
        annotator, lesson, sum(math.ceil(len(cells) / _BATCH) for cells in epochs), device, progress
    )
    for cells in epochs[:-1]:
        tuner.learn(cells)
    before, after = (_precision(each, lesson, exam) for each in (annotator, tuner.annotator))
    verdict = "kept" if after > before else "not kept"
    logger.info(
        "On held-out rows, tuning takes the annotator's average precision from %s to %s, so it is %s.",
        *(percent(before), percent(after), verdict),
    )
    if after <= before:
        return {}
    tuner.learn(epochs[-1])
    return {name: tensor.detach().cpu().numpy() for name, tensor in tuner.parameters.items()}


def _precision(annotator: EntailmentModel, lesson: Lesson, cells: Array) -> float:
    scores = annotator.judge(lesson.pairs(cells))[:, annotator.outcomes.index("entailment")]
    return float(average_precision_score(lesson.truth[tuple(cells.T)], scores))


def _load(annotator: EntailmentModel) -> PairClassifier:
    source = fetch(annotator.spec.source, annotator.spec.revision)
    with loading(source, "an entailment model"):
        return PairClassifier(source.folder)


class _Tuner:
    def __init__(
        self, annotator: EntailmentModel, lesson: Lesson, steps: int, device: str, progress: Progress
    ) -> None:
        self._module, self._lesson, self._device = _load(annotator), lesson, device
        self.annotator = annotator.running(torch_graph(self._module, device), "being tuned")
        self.parameters = _upper_half(self._module)
        self._optimizer = torch.optim.AdamW(self.parameters.values(), lr=_RATE, fused=True)
        self._rates = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / (0.08 * steps), 1.1 - step / steps, 1)
        )
        self._progress, self._steps = progress, steps

    def learn(self, cells: Array) -> None:
        for start in range(0, len(cells), _BATCH):
            batch = cells[start : start + _BATCH]
            self._optimizer.zero_grad()
            encodings = self._telling_windows(self._lesson.pairs(batch))
            truth = torch.tensor(self._lesson.truth[tuple(batch.T)], dtype=torch.float32, device=self._device)
            for part in batches_by_length(list(map(len, encodings)), 2 * token_budget(self._device)):
                log_odds = self._log_odds([encodings[index] for index in part])
                (binary_cross_entropy_with_logits(log_odds, truth[part], reduction="sum") / _BATCH).backward()
            nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)
            self._optimizer.step()
            self._rates.step()
            self._progress("Tuning the annotator", self._rates.last_epoch, self._steps)

    @torch.no_grad()
    def _telling_windows(self, pairs: Sequence[tuple[str, str]]) -> list[Encoding]:
        """One for each pair. Only a long text's highest window has a gradient, so only it is learned from."""
        chosen = []
        for pair in pairs:
            windows, _ = self.annotator.encode([pair])
            chosen.append(
                max(windows, key=lambda each: float(self._log_odds([each]))) if windows[1:] else windows[0]
            )
        return chosen

    def _log_odds(self, encodings: Sequence[Encoding]) -> torch.Tensor:
        logits = self._module(
            *(torch.from_numpy(array).to(self._device) for array in pair_inputs(encodings))
        )[0]
        entailed = torch.tensor([outcome == "entailment" for outcome in self.annotator.outcomes])
        log_odds: torch.Tensor = logits[:, entailed][:, 0] - logits[:, ~entailed].logsumexp(dim=1)
        return log_odds


def _upper_half(module: nn.Module) -> dict[str, nn.Parameter]:
    """Freezes the rest, so that the lower layers need no backward pass."""
    stacks = [each for each in module.modules() if isinstance(each, nn.ModuleList)]
    layers = max(reversed(stacks), key=len)
    module.requires_grad_(False)
    layers[len(layers) // 2 :].requires_grad_(True)
    return {name: tensor for name, tensor in module.named_parameters() if tensor.requires_grad}
