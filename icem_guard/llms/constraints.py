"""Holds a local LLM to a pattern, with outlines."""

import json
import math
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import torch
from outlines.backends.outlines_core import OutlinesCoreLogitsProcessor
from outlines_core import Index, Vocabulary
from outlines_core.json_schema import build_regex_from_schema
from torch import Tensor

from icem_guard.errors import ICEMError, first_line

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    # The processor imports this on first use, and it sets off a warning inside torch's own compiler.
    import outlines_core.kernels.torch  # noqa: F401

# The compiler's stance is global, so two threads must not restore each other's.
_STANCE = threading.Lock()

_MOST_CHOICES = 10_000

# Takes the token just chosen and the next logits, and returns them with forbidden tokens at -inf.
Mask = Callable[[int, Tensor], Tensor]


class Constraints:
    def __init__(self, token_bytes: Mapping[int, bytes], end_token: int) -> None:
        # Raw bytes let a pattern hold emoji and CJK. Control tokens are left out, so none can be written.
        tokens_by_bytes = defaultdict(list)
        for token, spelling in token_bytes.items():
            tokens_by_bytes[spelling].append(token)
        vocabulary = Vocabulary(end_token, dict(tokens_by_bytes))
        self._index = lru_cache(maxsize=16)(lambda pattern: Index(pattern, vocabulary))

    def mask(self, pattern: str) -> Mask:
        """A fresh mask for one reply: a processor holds state, so two replies cannot share one."""
        try:
            processor = OutlinesCoreLogitsProcessor(self._index(pattern), "torch")
        except ValueError as error:
            raise ICEMError(f"outlines cannot hold this LLM to the schema: {first_line(error)}") from None

        def apply(previous: int, logits: Tensor) -> Tensor:
            # Compiling outlines' kernel would take many seconds, and needs a C++ compiler.
            with _STANCE, torch.compiler.set_stance("force_eager"):
                masked: Tensor = processor(torch.tensor([[previous]]), logits.clone().unsqueeze(0))[0]
            return masked

        return apply


def schema_pattern(schema: Mapping[str, Any]) -> str:
    try:
        return str(build_regex_from_schema(json.dumps(_with_choices(schema)), " ?"))
    except (ValueError, TypeError) as error:
        raise ICEMError(f"outlines does not support this schema: {first_line(error)}") from None


def _with_choices(schema: Any) -> Any:
    """outlines ignores an integer's bounds, so a bounded one becomes a list of its values."""
    if isinstance(schema, list):
        return list(map(_with_choices, schema))
    if not isinstance(schema, Mapping):
        return schema
    if schema.get("type") == "integer" and not {"enum", "const"} & schema.keys():
        low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
        above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
        first, last = max(low, above), min(high, below)
        if last - first <= _MOST_CHOICES:
            values = range(math.ceil(first), math.floor(last) + 1)
            step = schema.get("multipleOf", 1)
            return {"enum": [value for value in values if above < value < below and value % step == 0]}
    return {key: _with_choices(value) for key, value in schema.items()}
