"""The routes, and their OpenAPI description."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from icem_guard.errors import ICEMError, describe_problem
from icem_guard.guard.guard import Guard
from icem_guard.guard.ruling.results import Ruling
from icem_guard.server.errors import Problem, refusal
from icem_guard.server.guard_routes import GuardRoutes
from icem_guard.server.limits import Admission, Limits
from icem_guard.server.litellm import GatewayAnswer
from icem_guard.server.metrics import Recorder
from icem_guard.server.model_routes import ModelRoutes, Predictions
from icem_guard.server.reloading import Live

logger = logging.getLogger(__name__)

PREDICT, CHECK, LITELLM = "/v1/predict", "/v1/check", "/beta/litellm_basic_guardrail_api"
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning}
    for status, meaning in {
        400: "The body cannot be read.",
        401: "The token is missing or wrong.",
        408: "The body came too slowly.",
        413: "The body is too large.",
        415: "The body is not marked as JSON.",
        422: "The body is not what this route takes.",
        429: "The queue is full.",
        503: "An annotator or the audit log failed, so nothing was decided.",
    }.items()
}


class Health(BaseModel):
    ready: bool
    fingerprint: str
    # Why the files on disk are not the ones in force.
    reload_error: str | None


def make_app(live: Live[Any], limits: Limits, recorder: Recorder, shadow: bool = False) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with live.watching():
            yield

    app = FastAPI(title="ICEM Guard", version="1", lifespan=lifespan, redoc_url=None)
    app.add_middleware(Admission, limits=limits, recorder=recorder, routes={PREDICT, CHECK, LITELLM})
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(ICEMError)(_unavailable)
    secured: dict[str, Any] | None = {"security": [{"token": []}]} if limits.token else None
    recorder.gauge("reload_failed", "1 while the files on disk cannot be loaded.", lambda: bool(live.problem))

    @app.exception_handler(413)
    async def too_large(_: Request, error: Exception) -> Response:
        # Starlette's own error, for a chunked body, does not name the limit.
        return refusal(413, error.detail if isinstance(error, HTTPException) else limits.too_large)

    def post(path: str, handle: Callable[..., Any], answer: type[BaseModel]) -> None:
        app.post(path, response_model=answer, responses=_REFUSALS, openapi_extra=secured)(handle)

    def absent(path: str, why: str) -> None:
        @app.post(path, include_in_schema=False)
        async def explain() -> None:
            raise HTTPException(404, why)

    if isinstance(live.current, Guard):
        checking = GuardRoutes(live, recorder, shadow, limits.trusts_gateway)
        post(CHECK, checking.check, Ruling)
        post(LITELLM, checking.litellm, GatewayAnswer)
        absent(PREDICT, f"This service runs a guard, which answers at {CHECK}. Serve a model for this route.")
    else:
        post(PREDICT, ModelRoutes(live, recorder).predict, Predictions)
        for path in (CHECK, LITELLM):
            absent(
                path, f"This service runs a model, which answers at {PREDICT}. Serve a guard for this route."
            )

    @app.get("/healthz", responses={503: {"model": Health, "description": "The audit log is failing."}})
    def health(request: Request, response: Response) -> Health:
        """Whether requests can be answered, and whether the last edit is in force."""
        ready, problem = recorder.is_working(), live.problem
        response.status_code = 200 if ready else 503
        if problem and not limits.admits(request.headers):  # The message may quote the file.
            problem = "A changed file cannot be loaded. Send the token to see why."
        return Health(ready=ready, fingerprint=live.current.fingerprint, reload_error=problem)

    @app.get(
        "/metrics", response_class=PlainTextResponse, responses={401: _REFUSALS[401]}, openapi_extra=secured
    )
    async def metrics() -> Response:
        """Counts of decisions and requests, for Prometheus."""
        return Response(recorder.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

    if secured:
        app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return app


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        where = problem["loc"][-1] + 1
        return refusal(422, f"The body is not JSON: {problem['ctx']['error'].lower()}, character {where}.")
    if len(problem["loc"]) == 1:
        return refusal(422, "The body must be a JSON object. /docs shows its keys.")
    return refusal(422, f"In the body, {describe_problem({**problem, 'loc': problem['loc'][1:]})}.")


async def _refused(_: Request, error: HTTPException) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


async def _unavailable(_: Request, error: ICEMError) -> Response:
    logger.error("%s", error)
    return refusal(503, str(error))
