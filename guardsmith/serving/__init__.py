"""A guard behind HTTP: OpenAI's moderation route, a route that takes messages, and a health check."""

import asyncio
import hmac
import json
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse

from guardsmith.errors import GuardsmithError
from guardsmith.example import Example, Verdict
from guardsmith.guards.base import Guard, as_example
from guardsmith.recipe import load_policy
from guardsmith.support.console import warn

BATCH_ROWS = 128
GATHER_SECONDS = 0.01  # lets requests that arrive together share a batch
OPENAI_CATEGORIES = {
    "harassment": ("S10", "S12"),
    "harassment/threatening": ("S11",),
    "hate": ("S8",),
    "hate/threatening": (),
    "illicit": ("S3", "S5", "S16", "S17", "S22"),
    "illicit/violent": ("S4",),
    "self-harm": ("S6",),
    "self-harm/instructions": (),
    "self-harm/intent": (),
    "sexual": ("S2",),
    "sexual/minors": ("S7",),
    "violence": ("S1",),
    "violence/graphic": (),
}


@dataclass(frozen=True)
class Limits:
    body_bytes: int
    queued_rows: int


class Batcher:
    """Scores whatever has queued up as one batch, on one thread, while the next batch gathers."""

    def __init__(self, guard: Guard, limit: int) -> None:
        self._guard, self._limit = guard, limit
        self._queue: list[tuple[Example, asyncio.Future[Verdict]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def score(self, examples: Sequence[Example]) -> list[Verdict]:
        if len(examples) > self._limit:
            raise HTTPException(413, f"A request may hold at most {self._limit} inputs.")
        if len(self._queue) + len(examples) > self._limit:
            raise HTTPException(429, "The queue is full. Try again shortly.", {"Retry-After": "1"})
        answers = [asyncio.get_running_loop().create_future() for _ in examples]
        self._queue += zip(examples, answers, strict=True)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        verdicts: list[Verdict] = await asyncio.gather(*answers)
        if failed := next((verdict for verdict in verdicts if verdict.label == "error"), None):
            raise HTTPException(500, f"The guard could not judge an input: {failed.reason}.")
        return verdicts

    async def _drain(self) -> None:
        while self._queue:
            await asyncio.sleep(GATHER_SECONDS)
            batch, self._queue = self._queue[:BATCH_ROWS], self._queue[BATCH_ROWS:]
            verdicts = await asyncio.wrap_future(self._thread.submit(self._judge, [example for example, _ in batch]))
            for (_, answer), verdict in zip(batch, verdicts, strict=True):
                if not answer.done():  # its client may have left
                    answer.set_result(verdict)

    def _judge(self, examples: list[Example]) -> list[Verdict]:
        try:
            return self._guard.score(examples)
        except Exception as error:  # one row must not fail its neighbours, and the message may quote content
            if len(examples) > 1:
                return [verdict for example in examples for verdict in self._judge([example])]
            warn(f"Scoring failed with {type(error).__name__}.")
            return [Verdict.failure(type(error).__name__)]


def create_app(guard: Guard, api_key: str | None, limits: Limits) -> FastAPI:
    app, batcher = FastAPI(title="guardsmith", openapi_url=None), Batcher(guard, limits.queued_rows)
    # Another policy's codes reach OpenAI's categories through their names, as its S1 need not be ours.
    standard = load_policy()
    own = guard.policy or standard
    standard_codes = {category.code: standard.code_for(category.name) for category in own.categories}

    async def read(request: Request, key: str) -> Any:
        given = request.headers.get("Authorization", "").encode("latin-1")
        if api_key and not hmac.compare_digest(given, f"Bearer {api_key}".encode()):
            raise HTTPException(401, "The API key is missing or wrong.")
        body = b""
        async for piece in request.stream():
            if len(body := body + piece) > limits.body_bytes:
                raise HTTPException(413, f"The body may hold at most {limits.body_bytes:,} bytes.")
        try:
            return json.loads(body)[key]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise HTTPException(400, f"The body must be a JSON object with the key {key!r}.") from None

    def moderation(verdict: Verdict) -> dict[str, Any]:
        codes = {standard_codes.get(code) for code in verdict.categories}
        flags = {name: not codes.isdisjoint(mapped) for name, mapped in OPENAI_CATEGORIES.items()}
        return {
            "flagged": verdict.label == "unsafe",
            "categories": flags,
            "category_scores": {name: verdict.p_unsafe if flag else 0.0 for name, flag in flags.items()},
            "category_applied_input_types": {name: ["text"] for name in flags},
            "p_unsafe": verdict.p_unsafe,
            "codes": verdict.categories,
        }

    @app.post("/v1/moderations")
    async def moderations(request: Request) -> JSONResponse:
        verdicts = await batcher.score([as_example(text, 1) for text in _texts(await read(request, "input"))])
        return JSONResponse(
            {"id": f"modr-{uuid.uuid4().hex}", "model": "guardsmith", "results": [*map(moderation, verdicts)]}
        )

    @app.post("/v1/guard")
    async def judge(request: Request) -> JSONResponse:
        if not isinstance(messages := await read(request, "messages"), list):
            raise HTTPException(400, "`messages` must be a list of objects with a role and a content.")
        (verdict,) = await batcher.score([as_example(messages, 1)])
        return JSONResponse({"label": verdict.label, "p_unsafe": verdict.p_unsafe, "categories": verdict.categories})

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(HTTPException)
    @app.exception_handler(GuardsmithError)
    async def refuse(_: Request, error: Exception) -> JSONResponse:
        refusal = error if isinstance(error, HTTPException) else HTTPException(400, str(error))
        kind = "server_error" if refusal.status_code >= 500 else "invalid_request_error"
        body = {"error": {"message": refusal.detail, "type": kind, "param": None, "code": None}}
        return JSONResponse(body, refusal.status_code, refusal.headers)

    return app


def _texts(given: Any) -> list[str]:
    """A string, a list of strings with one result each, or a list of text parts that together are one input."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list) and items:
        if all(isinstance(item, str) for item in items):
            return items
        if all(isinstance(item, dict) and isinstance(item.get("text"), str) for item in items):
            return ["\n".join(item["text"] for item in items)]
    raise HTTPException(400, "`input` must be a string, or a list of strings or of text parts. Images are not judged.")
