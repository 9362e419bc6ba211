"""A fair queue in front of one model: a short request passes a long one, and the long one is not starved."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from guardsmith.support.console import warn

SLICE_SECONDS = 0.04  # a batch cannot be interrupted, so this is about how long a newcomer waits
SMALLEST_BATCH = 128  # tokens
LARGEST_BATCH = 32_768
OLDEST_SHARE = 0.2  # of the tokens, for the request that has waited longest

Piece = TypeVar("Piece")
Result = TypeVar("Result")


@dataclass(eq=False)
class Progress:
    """How far the server has come with one accepted request."""

    rows: int
    unread_tokens: int
    client: str = ""  # whose it is, if a gateway says so
    accepted_at: float = field(default_factory=time.monotonic)
    started_at: float | None = None  # when a model first took a piece of it


@dataclass(eq=False)
class _Job(Generic[Piece, Result]):
    progress: Progress
    pieces: Sequence[Piece]
    costs: Sequence[int]
    answer: asyncio.Future[list[Result]]
    waiting_tokens: int
    taken: int = 0
    results: dict[int, Result] = field(default_factory=dict)

    def record(self, place: int, result: Result) -> None:
        self.progress.unread_tokens -= self.costs[place]
        self.results[place] = result
        if len(self.results) == len(self.pieces) and not self.answer.done():
            self.answer.set_result([self.results[index] for index in range(len(self.pieces))])


class FairQueue(Generic[Piece, Result]):
    """The job with the fewest tokens left goes first, except that the oldest keeps a share.

    With several `workers`, the model batches for itself, and each worker hands it one piece at a time.
    A model that `is_quick` takes milliseconds for a short row, which is too little to be worth another thread.
    """

    def __init__(
        self,
        work: Callable[[list[Piece]], list[Result]],
        failure: Callable[[str], Result],
        workers: int = 1,
        is_quick: bool = False,
    ) -> None:
        self._work, self._failure, self._workers, self._is_quick = work, failure, workers, is_quick
        self._threads = ThreadPoolExecutor(workers)
        self._running: set[asyncio.Task[None]] = set()
        self._jobs: list[_Job[Piece, Result]] = []  # with pieces that no model has taken, oldest first
        self._owed = 0.0  # tokens, to the oldest job
        self._batch_tokens = SMALLEST_BATCH
        self._quickest = math.inf

    async def run(self, progress: Progress, pieces: Sequence[Piece], costs: Sequence[int]) -> list[Result]:
        """One result for each piece. Cancelling this drops the pieces that no model has taken."""
        if not pieces:
            return []
        answer: asyncio.Future[list[Result]] = asyncio.get_running_loop().create_future()
        self._jobs.append(_Job(progress, pieces, costs, answer, sum(costs)))
        self._running = {task for task in self._running if not task.done()}
        idle_workers = self._workers - len(self._running)
        for _ in range(min(len(pieces), idle_workers)):
            self._running.add(asyncio.create_task(self._drain()))
        return await answer

    async def _drain(self) -> None:
        while batch := self._take():
            pieces = [job.pieces[place] for job, place in batch]
            tokens = sum(job.costs[place] for job, place in batch)
            started = time.monotonic()
            if self._is_quick and tokens <= SMALLEST_BATCH and not self._jobs:
                results = self._attempt(pieces)
            else:
                results = await asyncio.wrap_future(self._threads.submit(self._attempt, pieces))
            self._resize(tokens, time.monotonic() - started)
            for (job, place), result in zip(batch, results, strict=True):
                job.record(place, result)

    def _take(self) -> list[tuple[_Job[Piece, Result], int]]:
        self._jobs = [job for job in self._jobs if not job.answer.done()]  # a client left, or a deadline passed
        batch: list[tuple[_Job[Piece, Result], int]] = []
        room = self._batch_tokens if self._workers == 1 else 0
        while self._jobs:
            oldest = self._jobs[0]
            is_its_turn = self._owed >= oldest.costs[oldest.taken]
            job = oldest if is_its_turn else min(self._jobs, key=lambda job: job.waiting_tokens)
            cost = job.costs[job.taken]
            room -= cost
            if batch and room < 0:
                break
            self._owed = max(0.0, self._owed + OLDEST_SHARE * cost - (cost if job is oldest else 0))
            batch.append((job, job.taken))
            job.taken += 1
            job.waiting_tokens -= cost
            job.progress.started_at = job.progress.started_at or time.monotonic()
            if job.taken == len(job.pieces):
                self._jobs.remove(job)
        return batch

    def _resize(self, tokens: int, seconds: float) -> None:
        """Fit the next batch to a slice of time. Where any call is slow, as to a remote peer, slices are longer."""
        self._quickest = min(self._quickest, seconds)
        slice_seconds = max(SLICE_SECONDS, 2 * self._quickest)
        fitting = tokens * slice_seconds / max(seconds, 1e-6)
        self._batch_tokens = int(min(max(fitting, SMALLEST_BATCH), LARGEST_BATCH))

    def _attempt(self, pieces: list[Piece]) -> list[Result]:
        try:
            return [result for _, result in zip(pieces, self._work(pieces), strict=True)]
        except Exception as error:  # one piece must not fail its neighbours, and the message may quote content
            if len(pieces) > 1:
                return [result for piece in pieces for result in self._attempt([piece])]
            warn(f"Scoring failed with {type(error).__name__}.")
            return [self._failure(type(error).__name__)]
