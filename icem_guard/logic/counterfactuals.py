"""The fewest concept changes that turn a label."""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb

from icem_guard.errors import ICEMError
from icem_guard.logic.results import Counterfactual, Prediction
from icem_guard.logic.rules import TRUE_ABOVE

_MOST_TRIED = 20_000


def find_counterfactual(
    original: Prediction, run: Callable[[Sequence[dict[str, bool]]], list[Prediction]]
) -> Counterfactual | None:
    """Runs every set of flips, smallest first. Of the smallest that work, the most confident is returned."""
    flips = {name: score <= TRUE_ABOVE for name, score in original.concepts.items()}
    tried = 0
    for size in range(1, len(flips) + 1):
        tried += comb(len(flips), size)
        if tried > _MOST_TRIED:
            raise ICEMError(
                f"No change of up to {size - 1} concepts turns the label. Larger ones are too many to try."
            )
        changes = [dict(chosen) for chosen in combinations(flips.items(), size)]
        turned = [
            Counterfactual(change, prediction)
            for change, prediction in zip(changes, run(changes), strict=True)
            if prediction.label not in (None, original.label)
        ]
        if turned:
            return max(turned, key=lambda found: found.prediction.confidence)
    return None
