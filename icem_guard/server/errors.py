"""How the service says no: a status, and one sentence under `detail`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastapi import HTTPException, Response
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from icem_guard.errors import ICEMError


class Problem(BaseModel):
    detail: str


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, since the message may quote a character that UTF-8 cannot hold.
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


@contextmanager
def callers_fault() -> Iterator[None]:
    """Outside this block an ICEMError is the service's own trouble, and is answered with 503."""
    try:
        yield
    except ICEMError as error:
        raise HTTPException(422, str(error)) from None
    except (PydanticSerializationError, UnicodeError):
        raise HTTPException(422, "A message is not valid Unicode, or is nested too deeply.") from None
    except RecursionError:
        raise HTTPException(422, "A message is nested too deeply.") from None
