"""The fewest concept changes that turn a label."""

from itertools import combinations
from math import comb

import numpy as np

from icem_guard.errors import ICEMError
from icem_guard.logic.decider import Decider
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Counterfactual

_MOST_TRIED = 20_000


def find_counterfactual(decider: Decider, reading: Reading) -> Counterfactual | None:
    """Runs every set of flips, smallest first. Of the smallest that work, the most confident is returned."""
    [original] = decider.decide(reading)
    names = original.concepts
    # A score between two of the rules' grades can be set either way.
    flips = [
        (name, side)
        for name, score in names.items()
        for side in sorted({score <= line for line in decider.lines(name)})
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
