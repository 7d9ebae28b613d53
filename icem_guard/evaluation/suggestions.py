"""The rows most worth labelling next: unsure, unlike each other, and covering rare concepts."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from icem_guard.compute.arrays import Array
from icem_guard.logic.results import Prediction

# Only so many of the least sure are compared with each other, for each row that is wanted.
_CANDIDATES_FOR_EACH = 40


def worth_labelling(texts: Sequence[str], predictions: Sequence[Prediction], count: int) -> list[int]:
    """Indices, the best first. A text that is repeated is chosen once."""
    distinct = np.array(
        list({" ".join(texts[row].casefold().split()): row for row in range(len(texts))}.values())
    )
    doubts = _doubts([predictions[row] for row in distinct])
    shortlist = np.argsort(-doubts.sum(axis=1), kind="stable")[: _CANDIDATES_FOR_EACH * count]
    rows, doubts = distinct[shortlist], doubts[shortlist]
    spellings = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(
        texts[row] for row in rows
    )
    covered, likeness = np.zeros(doubts.shape[1]), np.zeros(len(rows))
    chosen: list[int] = []
    while len(chosen) < min(count, len(rows)):
        gains = doubts @ (1 + covered) ** -0.5 * (1 - likeness)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered += doubts[best]
        likeness = np.maximum(likeness, (spellings @ spellings[best].T).toarray().ravel())
    return [int(row) for row in rows[chosen]]


def _doubts(predictions: Sequence[Prediction]) -> Array:
    """(text, concept), and a last column for the label. Doubt about a rare concept counts for more."""
    scores = np.array([list(made.concepts.values()) for made in predictions])
    rarity = (scores.mean(axis=0) + 0.01) ** -0.5
    label_doubt = [1 - made.confidence for made in predictions]
    return np.column_stack([2 * np.sqrt(scores) * (1 - scores) * rarity / rarity.mean(), label_doubt])
