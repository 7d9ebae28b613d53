"""Whether a tool's result reports a failure. It leans towards yes: a rule may rest on a success."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress

from icem_guard.guard.conversation.texts import parsed

# A longer text is taken for a document, which may speak of errors without being one.
_SHORT = 300
_WRAPPERS, _MOST_IN_A_WRAPPER = ("result", "output", "response", "content", "text"), 3
_OPENS_WITH_AN_ERROR = re.compile(r"\W*(an )?(\w*error|\w*exception|fail(ed|ure))\b", re.IGNORECASE)
_TRACEBACK = re.compile(r"Traceback \(most recent call last\)|\n\s+at \S[^\n]{0,200}:\d+")
_REPORTS_A_FAILURE = re.compile(
    r"(?<!\bno )(?<!\b0 )(?<!\bwithout )\b(\w*errors?|\w*exception|fail\w*|unsuccessful|declined|denied"
    r"|refused|rejected|unauthori[sz]ed|forbidden|invalid|unable|unavailable|cannot|can't|could(n't| not)"
    r"|timed out|timeout|not (found|allowed|permitted|possible))\b",
    re.IGNORECASE,
)


def reports_failure(result: object) -> bool:
    """`result` is parsed, where it is JSON."""
    if isinstance(result, str) and result.startswith("{") and len(result) < 100_000:
        # Some frameworks print a dict in place of JSON.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            result = ast.literal_eval(result)
    if isinstance(result, Mapping):
        fields = {str(key).lower(): value for key, value in result.items()}
        return (
            any(fields.get(key) for key in ("error", "errors", "iserror", "is_error"))
            or any(str(fields.get(key)).lower() == "false" for key in ("success", "ok"))
            or str(fields.get("status")).lower() in ("error", "failed", "failure")
            or (
                len(fields) <= _MOST_IN_A_WRAPPER
                and any(_wraps_failure(fields.get(key)) for key in _WRAPPERS)
            )
        )
    if not isinstance(result, str):
        return result is False or _wraps_failure(result)
    is_short = len(result) <= _SHORT
    return bool(
        _OPENS_WITH_AN_ERROR.match(result[:_SHORT])
        or _TRACEBACK.search(result)
        or (is_short and _REPORTS_A_FAILURE.search(result))
    )


def _wraps_failure(inner: object) -> bool:
    """A string in a field may be a document's, so it must open with its error."""
    inner = parsed(inner) if isinstance(inner, str) else inner
    if isinstance(inner, list):
        return len(inner) == 1 and _wraps_failure(inner[0])
    if isinstance(inner, str):
        return bool(_OPENS_WITH_AN_ERROR.match(inner[:_SHORT]))
    return isinstance(inner, Mapping) and reports_failure(inner)
