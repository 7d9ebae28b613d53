"""The one error type that this package raises."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError


class ICEMError(Exception):
    """A problem that the user can mend. The message says what was wrong, where, and what to do."""


def first_problem(error: ValidationError) -> str:
    """Pydantic's report as one line."""
    return describe_problem(error.errors()[0])


def describe_problem(problem: Mapping[str, Any]) -> str:
    place = ".".join(str(step) for step in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{place}'"
    if problem["type"] == "missing":
        return f"'{place}' is missing"
    return f"'{place}': {problem['msg']}" if place else problem["msg"]


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote inside one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
