"""The topic test. It turns away other subjects, and not other styles."""

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.parts import Parts, Weights
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.reading.encoders.windows import Windows
from icem_guard.reading.pooling import highest_window, mean_window

# A model whose scores were shifted stores its own.
PLAINLY_FOUND = 0.85
# In log-odds, how much plainer another subject must be in a short text, by its length in tokens.
_LENGTHS, _BENEFIT_OF_DOUBT = (30, 55), (2.5, 0.0)
# Under this margin, a sentence has about one chance in six of being on the task's subject.
_POSSIBLY_OWN = -5.5


def margins(test: Weights, vectors: Array) -> Array:
    """A linear test of each window, which passes at zero or more."""
    # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
    return np.asarray(np.einsum("wd,d->w", vectors, test["weights"]) + test["bias"])


def on_topic(parts: Parts, vectors: Array, windows: Windows, scores: Array) -> Array:
    """Off-topic is a text that shows another subject, while no sentence and no concept shows the task's."""
    if not parts.group("topic"):
        return np.ones(len(scores), dtype=bool)
    counts = windows.counts
    own, other = (
        highest_window(margins(parts.group(test), vectors), counts) for test in ("topic", "other_topic")
    )
    lengths = mean_window(np.array(list(map(len, windows.tokens))), counts) * counts
    # Rows labelled `none_of_these` have shown the test what its own short, off-topic texts are like.
    doubt = 0 if parts.task.none_of_these else np.interp(lengths, _LENGTHS, _BENEFIT_OF_DOUBT)
    specific = [name not in parts.manifest.general for name in parts.task.concepts]
    doubtful = (own > _POSSIBLY_OWN) | (scores > TRUE_ABOVE)[:, specific].any(axis=1)
    plain = scores >= parts.weights.get("topic.plainly_found", PLAINLY_FOUND)
    # Among many sentences, one will resemble the task's by chance.
    plainly_own = (own >= np.log(counts)) | plain[:, specific].any(axis=1)
    return np.asarray(plainly_own | (other < doubt * doubtful))
