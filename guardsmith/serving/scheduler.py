"""Which requests are accepted, and what becomes of one that the guard cannot judge."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import HTTPException

from guardsmith.example import Example, Verdict
from guardsmith.guards.base import Guard
from guardsmith.serving.fair_queue import Progress
from guardsmith.serving.metrics import Metrics
from guardsmith.serving.work import CHARACTERS_PER_TOKEN, estimated_tokens, judge_for, off_loop

SHORT_TOKENS = 512  # a request this short is not refused for the tokens of others


@dataclass(frozen=True)
class Limits:
    body_bytes: int
    queued_rows: int
    queued_tokens: int
    deadline_seconds: float


class CannotJudge(HTTPException):
    """The guard works, but this input is beyond it, so that asking again is of no use."""


class Scheduler:
    def __init__(self, guard: Guard, limits: Limits, metrics: Metrics) -> None:
        self._guard, self._limits, self._metrics = guard, limits, metrics
        self._judge = judge_for(guard)
        self._accepted: set[Progress] = set()
        metrics.queued_rows.set_function(self._waiting_rows)
        metrics.queued_tokens.set_function(self._unread_tokens)

    async def warm_up(self) -> None:
        await self._judge.warm_up()

    async def score(self, examples: Sequence[Example], client: str = "") -> list[Verdict]:
        """Verdicts of `safe` or `unsafe`. Any other outcome is an HTTP error, which names the example by its id."""
        progress = Progress(len(examples), estimated_tokens(examples), client)
        self._check_room(progress)
        self._accepted.add(progress)
        try:
            verdicts = await self._judge.judge(examples, progress)
        finally:
            self._accepted.remove(progress)
        if progress.started_at:
            self._metrics.queue_seconds.observe(progress.started_at - progress.accepted_at)
        for example, verdict in zip(examples, verdicts, strict=True):
            self._metrics.count_verdict(example.task, verdict)
        for example, verdict in zip(examples, verdicts, strict=True):
            if verdict.label == "error":
                raise await self._failure(example, verdict)
        return verdicts

    async def _failure(self, example: Example, verdict: Verdict) -> HTTPException:
        characters = estimated_tokens([example]) * CHARACTERS_PER_TOKEN
        obstacle = await off_loop(characters, lambda: self._guard.obstacle(example))
        if obstacle:
            return CannotJudge(422, f"The guard cannot judge {example.id}: {obstacle}.")
        return HTTPException(500, f"The guard failed on {example.id}: {verdict.reason}.")

    def _check_room(self, progress: Progress) -> None:
        limits = self._limits
        if progress.rows > limits.queued_rows:
            raise HTTPException(413, f"A request may hold at most {limits.queued_rows} inputs.")
        if progress.unread_tokens > max(limits.queued_tokens, SHORT_TOKENS):
            raise HTTPException(413, f"A request may hold at most about {limits.queued_tokens:,} tokens.")
        too_many_rows = self._waiting_rows() + progress.rows > limits.queued_rows
        too_many_tokens = self._unread_tokens() + progress.unread_tokens > limits.queued_tokens
        if too_many_rows or (too_many_tokens and progress.unread_tokens > SHORT_TOKENS):
            raise HTTPException(429, "The queue is full. Try again shortly.", {"Retry-After": "1"})

    def _waiting_rows(self) -> int:
        return sum(progress.rows for progress in self._accepted if progress.started_at is None)

    def _unread_tokens(self) -> int:
        return sum(progress.unread_tokens for progress in self._accepted)
