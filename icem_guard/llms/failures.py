"""Reads what went wrong from a provider's error. Each wraps the HTTP response in a way of its own."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from langchain_core.exceptions import ModelRefusalError, OutputParserException

from icem_guard.errors import ICEMError, first_line
from icem_guard.llms.base import ReplyError

_LONGEST_WAIT_SECONDS = 60
_WEB_PAGE = re.compile(r"<!doctype html|<html", re.IGNORECASE)


def as_ours(error: Exception, model: str) -> ICEMError:
    if isinstance(error, ICEMError):
        return error
    if _is_web_page(error):
        return ICEMError(
            f"The chat model {model} failed: its address answered with an HTML page and status "
            f"{_status(error) or 200}, as a proxy or a sign-in page does. Check the base URL and the proxy."
        )
    if _is_bad_reply(error):
        return ReplyError(f"The reply does not follow the schema: {first_line(error)}")
    wait = asked_wait(error)
    asked = f" It asks to be tried again in {wait:,.0f} seconds." if wait > _LONGEST_WAIT_SECONDS else ""
    return ICEMError(f"The chat model {model} failed: {first_line(error)}{asked}")


def may_pass(error: BaseException) -> bool:
    """A rate limit, a server fault or a lost connection may pass. A wrong key or a bad request will not."""
    if status := _status(error):
        return (status in (408, 429) or status >= 500) and asked_wait(error) <= _LONGEST_WAIT_SECONDS
    if isinstance(error, ValueError | ICEMError) or not isinstance(error, Exception):
        return False
    return not _is_bad_reply(error) and not _is_web_page(error)


def refuses(error: BaseException, *settings: str) -> bool:
    """Whether the request was turned down for one of these settings, by the server or by its client."""
    turned_down = _status(error) in (400, 422) or type(error) is ValueError
    return turned_down and any(setting in str(error).lower() for setting in settings)


def asked_wait(error: BaseException) -> float:
    """Seconds, from Retry-After as a number or a date. Gemini gives its delay in the body."""
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        with suppress(ValueError, TypeError):
            return max(0.0, float(headers.get("retry-after", "")))
        with suppress(ValueError, TypeError):
            return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    delay = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error))
    return float(delay[1]) if delay else 0.0


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    """Only a status that reports a failure."""
    codes = (getattr(cause, name, None) for cause in _causes(error) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int) and code >= 400), None)


def _is_bad_reply(error: BaseException) -> bool:
    unusable = ReplyError | json.JSONDecodeError | OutputParserException | ModelRefusalError
    return isinstance(error, unusable) or "FinishReasonError" in type(error).__name__


def _is_web_page(error: BaseException) -> bool:
    """A client fails to parse the page (`doc`), or takes it for its response object (`obj`), or quotes it."""
    for cause in _causes(error):
        bodies = [getattr(cause, name, None) for name in ("doc", "obj")]
        if any(isinstance(body, str) and body.lstrip().startswith("<") for body in bodies):
            return True
        if _WEB_PAGE.search(str(cause)):
            return True
    return False
