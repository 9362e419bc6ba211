"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response, Security
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from guardsmith.chat.errors import UnreadableTurn
from guardsmith.example import Verdict
from guardsmith.guards.base import Guard
from guardsmith.serving.bodies import GuardAnswer, GuardRequest
from guardsmith.serving.gateway import GatewayAnswer, GatewayRequest, RecentRequests
from guardsmith.serving.metrics import Metrics
from guardsmith.serving.moderation import DEFAULT_CATEGORY, Categories, ModerationAnswer, ModerationRequest
from guardsmith.serving.scheduler import CannotJudge, Limits, Scheduler
from guardsmith.serving.transport import BEARER, KEY_HEADER, Refusal, check_key, guarded_route
from guardsmith.serving.work import off_loop

OPENAPI = "/openapi.json"
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": Refusal,
        "description": "400 a mistake, 401 the key, 413 too large, 422 beyond this guard, 429 the queue is full.",
    },
    "5XX": {"model": Refusal, "description": "500 the guard failed, 503 it is stopping, 504 the deadline passed."},
}


def create_app(guard: Guard, api_key: str | None, limits: Limits, default_category: str = DEFAULT_CATEGORY) -> FastAPI:
    metrics = Metrics()
    scheduler = Scheduler(guard, limits, metrics)
    categories = Categories(guard.policy, default_category)
    recent = RecentRequests()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await scheduler.warm_up()  # the port opens after this
        yield

    async def verdicts_on(body: GuardRequest | ModerationRequest, request: Request) -> list[Verdict]:
        examples = await off_loop(len(await request.body()), body.examples)
        return await scheduler.score(examples)

    async def require_key(request: Request) -> None:
        await check_key(request, api_key)

    # FastAPI's own pages ask for no key, so a server with a key has none of them.
    app = FastAPI(title="guardsmith", lifespan=lifespan, redoc_url=None, openapi_url=None if api_key else OPENAPI)
    schemes = [Security(BEARER), Security(KEY_HEADER)] if api_key else []
    judging = APIRouter(route_class=guarded_route(api_key, limits, metrics), dependencies=schemes, responses=ERRORS)
    reporting = APIRouter(dependencies=[*schemes, Depends(require_key)])

    @judging.post("/v1/moderations")
    async def moderations(body: ModerationRequest, request: Request) -> ModerationAnswer:
        """Judge each input as a prompt, and answer in OpenAI's shape."""
        verdicts = await verdicts_on(body, request)
        return ModerationAnswer(results=[categories.moderation(verdict) for verdict in verdicts])

    @judging.post("/v1/guard")
    async def judge(body: GuardRequest, request: Request) -> GuardAnswer:
        """Judge the last turn of a conversation."""
        return GuardAnswer.of(await verdicts_on(body, request))

    @judging.post("/beta/litellm_basic_guardrail_api", response_model_exclude_none=True)
    async def litellm(body: GatewayRequest, request: Request) -> GatewayAnswer:
        """Block a request or a reply if any part of it is unsafe, or is beyond the guard."""
        size = len(await request.body())
        turns = await off_loop(size, body.turns)
        if body.input_type == "response" and not turns:
            turns = recent.answered_by(body)
            metrics.count_reply(has_prompt=bool(turns))
        try:
            examples = await off_loop(size, lambda: body.examples(turns, guard.tasks))
            answer = GatewayAnswer.of(examples, await scheduler.score(examples, body.client))
        except UnreadableTurn as error:
            return GatewayAnswer.block(f"The guard reads only text: {error.reason}.")
        except CannotJudge as error:  # LiteLLM hides an HTTP error's message, and can be set to pass on one
            return GatewayAnswer.block(error.detail)
        if body.input_type == "request" and answer.action == "NONE":
            recent.keep(body, turns)
        return answer

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @reporting.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @reporting.get(OPENAPI, include_in_schema=False)
    async def openapi() -> dict[str, Any]:
        return app.openapi()

    app.include_router(judging)
    app.include_router(reporting)
    return app
