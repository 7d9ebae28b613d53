"""Races: contestants take turns on the same texts, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple


class Time(NamedTuple):
    wall: float
    cpu: float


Work = Callable[[list[str]], object]


def timed(work: Callable[..., object], *arguments: object) -> Time:
    """Work that is done in another process returns its own `Time`."""
    wall, cpu = time.perf_counter(), time.process_time()
    outcome = work(*arguments)
    return (
        outcome if isinstance(outcome, Time) else Time(time.perf_counter() - wall, time.process_time() - cpu)
    )


def singly(work: Callable[[str], object]) -> Work:
    return lambda batch: [work(text) for text in batch]


def show(title: str, values: list[float], note: str = "") -> None:
    spread = f"{min(values):.2f} to {max(values):.2f}, {len(values)} rounds"
    print(f"{title:<74}{statistics.median(values):7.2f}  ({spread}){note}", flush=True)


def race(
    title: str, ours: Work, rivals: Mapping[str, Work], texts: Iterator[str], size: int, rounds: int
) -> None:
    """Shows each rival's time over ours. Another goes first in each round."""
    works = [ours, *rivals.values()]
    for work in works:
        work([next(texts)])
    times: dict[Work, list[Time]] = {work: [] for work in works}
    for turn in range(rounds):
        batch, first = list(islice(texts, size)), turn % len(works)
        for work in works[first:] + works[:first]:
            times[work].append(timed(work, batch))
    show(f"{title}: ms for a text", [1000 * each.wall / size for each in times[ours]])
    for name, work in rivals.items():
        pairs = list(zip(times[work], times[ours], strict=True))
        in_cpu_time = statistics.median(theirs.cpu / own.cpu for theirs, own in pairs)
        ratios = [theirs.wall / own.wall for theirs, own in pairs]
        show(f"{title}: times as fast as {name}", ratios, f"; in CPU time {in_cpu_time:.2f}")
