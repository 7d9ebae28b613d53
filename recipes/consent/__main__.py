"""Trains the shipped consent model again, in place: python -m recipes.consent DATA"""

import csv
from pathlib import Path
from random import Random

import numpy as np
import torch
import typer
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from icem_guard.compute.devices import batches_by_length, chunked, seeded, tunes_in_bf16
from icem_guard.compute.hub import fetch
from icem_guard.reading.consent import WEIGHTS, network_inputs, tokenizer_of
from icem_guard.reading.consent.exchanges import encode
from icem_guard.reading.consent.network import ConsentNetwork
from icem_guard.reading.encoders import PINNED_ENCODER
from recipes.consent.answers import Answers
from recipes.consent.corpus import Corpus
from recipes.consent.sampler import Sampler
from recipes.consent.synthesis import Lesson, Writer

_CORPUS_SHARE = 0.22
_TOKENS_IN_A_BATCH, _BATCHES_IN_A_STEP = 400, 3
_RATE = 1.2e-3
# A few of the corpus's kinds are wrong, and a sure model would give no scores between 0 and 1.
_SMOOTHING = 0.01
_FINISHING_EXCHANGES, _FINISHING_RATE, _NEAR_MISS_SHARE = 1_800, 3e-4, 0.2


def train(network: ConsentNetwork, lessons: list[Lesson], encoder: Path, rate: float = _RATE) -> None:
    tokenizer = tokenizer_of(encoder)
    rows = [encode(lesson.exchange.seen().in_focus(), tokenizer) for lesson in lessons]
    truths = torch.tensor(np.array([lesson[1:] for lesson in lessons], dtype=np.float32))  # NaN if unsettled
    optimizer = torch.optim.AdamW(network.learned().values(), lr=rate, weight_decay=0.01, fused=True)
    # Rows of like length share a batch, so that little of it is padding, and a step mixes the lengths.
    batches = list(batches_by_length([len(row.tokens) for row in rows], _TOKENS_IN_A_BATCH))
    Random(0).shuffle(batches)
    steps = list(chunked(batches, _BATCHES_IN_A_STEP))
    rates = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda at: min((at + 1) / 40, 1 - at / len(steps)))
    losses = []
    for step in (bar := tqdm(steps, mininterval=10)):
        losses.append(0.0)
        for batch in step:
            inputs = network_inputs([rows[at] for at in batch])
            with torch.autocast("cpu", torch.bfloat16, enabled=tunes_in_bf16("cpu")):
                logits = network(*map(torch.from_numpy, inputs))[0].float()
            known = ~truths[batch].isnan()
            wanted = truths[batch][known].clamp(_SMOOTHING, 1 - _SMOOTHING)
            loss = binary_cross_entropy_with_logits(logits[known], wanted, reduction="sum")
            loss = loss * len(steps) / len(rows)
            loss.backward()
            losses[-1] += loss.item()
        torch.nn.utils.clip_grad_norm_(network.learned().values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        rates.step()
        bar.set_postfix(loss=np.mean(losses[-50:]), refresh=False)


def lessons_from(data: Path, count: int, seed: int, near_misses: float = 0.0) -> list[Lesson]:
    with (data / "consent/train.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    draw = Sampler(seed)
    answers = Answers(draw, rows)
    writer = Writer(draw, answers)
    kinds = [Corpus(draw, answers, rows).varied, writer.near_miss, writer.written]
    shares = [_CORPUS_SHARE, near_misses, 1 - _CORPUS_SHARE - near_misses]
    return [kind() for kind in Random(seed).choices(kinds, shares, k=count)]


def finish(network: ConsentNetwork, data: Path, encoder: Path) -> None:
    train(network, lessons_from(data, _FINISHING_EXCHANGES, 1, _NEAR_MISS_SHARE), encoder, _FINISHING_RATE)


def save(network: ConsentNetwork, out: Path) -> None:
    save_file({name: weight.detach().half() for name, weight in network.learned().items()}, out)


def main(data: Path, exchanges: int = 36_000, out: Path = WEIGHTS) -> None:
    encoder = fetch(PINNED_ENCODER).folder
    with seeded(0, "cpu"):
        network = ConsentNetwork(encoder)
        train(network, lessons_from(data, exchanges, seed=0), encoder)
        finish(network, data, encoder)
    save(network, out)


if __name__ == "__main__":
    typer.run(main)
