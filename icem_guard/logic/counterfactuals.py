"""The fewest concept changes that turn a label."""

from itertools import combinations
from math import comb

import numpy as np

from icem_guard.errors import ICEMError
from icem_guard.logic.decider import Decider
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Counterfactual
from icem_guard.logic.rules import TRUE_ABOVE

_MOST_TRIED = 20_000


def find_counterfactual(decider: Decider, reading: Reading) -> Counterfactual | None:
    """Runs every set of flips, smallest first. Of the smallest that work, the most confident is returned."""
    [original] = decider.decide(reading)
    names = original.concepts
    flips = [
        (name, value)
        for name in _deciding_concepts(decider)
        for value in _other_sides(decider, name, names[name])
    ]
    tried = 0
    for size in range(1, len(flips) + 1):
        tried += comb(len(flips), size)
        if tried > _MOST_TRIED:
            raise ICEMError(
                f"No change of up to {size - 1} concepts turns the label. Larger ones are too many to try."
            )
        changes = [change for chosen in combinations(flips, size) if len(change := dict(chosen)) == size]
        if not changes:
            break
        settings = np.array([[change.get(name, np.nan) for name in names] for change in changes], dtype=float)
        changed = reading.select([0] * len(changes)).with_concepts(settings)
        turned = [
            Counterfactual(change, prediction)
            for change, prediction in zip(changes, decider.decide(changed), strict=True)
            if prediction.label not in (None, original.label)
        ]
        if turned:
            return max(turned, key=lambda found: found.prediction.confidence)
    return None


def _other_sides(decider: Decider, name: str, score: float) -> list[bool]:
    """A score between two of the rules' grades can be set either way."""
    lines = {TRUE_ABOVE, *(rule.line(name) for rule in decider.rules if name in rule.literals)}
    return sorted({score <= line for line in lines})


def _deciding_concepts(decider: Decider) -> list[str]:
    """In a list, a concept that no rule cites changes nothing."""
    if not decider.parts.manifest.is_list:
        return list(decider.task.concepts) if decider.task.labels else []
    cited = {name for entry in decider.entries() for name in entry.rule.literals}
    return [name for name in decider.task.concepts if name in cited]
