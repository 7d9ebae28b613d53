"""Labelled texts, checked against a task and ready to train or evaluate on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    # In the task's spelling.
    labels: list[str]
    # (rows, the task's concepts in order), with NaN where nobody gave a value.
    concepts: "NDArray[np.float32]"

    def __len__(self) -> int:
        return len(self.texts)

    def subset(self, rows: "Sequence[int] | NDArray[Any]") -> "Examples":
        """The rows at these positions, or those that a boolean mask marks."""
        import numpy as np

        chosen = np.arange(len(self))[np.asarray(rows)] if len(rows) else np.arange(0)
        return Examples(
            [self.texts[row] for row in chosen], [self.labels[row] for row in chosen], self.concepts[chosen]
        )
