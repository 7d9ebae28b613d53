"""The actions that a page may ask for. A control names one as `module.function`."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ConfigDict, validate_call

from icem_guard.ui.state.transfers import Transfer

Action = TypeVar("Action", bound=Callable[..., Transfer | None])

ACTIONS: dict[str, Callable[..., Transfer | None]] = {}


def action(function: Action) -> Action:
    """It gets the window and the control's arguments, checked by type. It may return a file to download."""
    checked: Any = validate_call(config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))(
        function
    )
    ACTIONS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = checked
    return function
