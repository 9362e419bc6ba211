"""Each kind of guard, cut into pieces small enough for requests to take turns."""

import asyncio
import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from guardsmith.example import Example, Message, Task, Verdict
from guardsmith.guards.base import Guard, unless_objected
from guardsmith.guards.composite import Answers, Composite
from guardsmith.guards.scorer import Readings, Scorer
from guardsmith.runtime.network import Reading
from guardsmith.serving.fair_queue import FairQueue, Progress
from guardsmith.serving.readings import RecentReadings, window_key
from guardsmith.support.console import warn
from guardsmith.text.prompt import Renderer
from guardsmith.text.tokens import Ids
from guardsmith.text.windows import regrouped

CHARACTERS_PER_TOKEN = 4
ROW_TOKENS = 8  # what even an empty row costs
LANE_STARTS = (1_000, 4_000, 16_000, 64_000, 256_000)  # characters

T = TypeVar("T")
Window = tuple[Task | None, Ids]

_lanes = [ThreadPoolExecutor(1) for _ in LANE_STARTS]


async def off_loop(characters: int, work: Callable[[], T]) -> T:
    """Do work on text without holding up the event loop. A text waits only for others of about its size."""
    lane = bisect_left(LANE_STARTS, characters)
    if lane == 0:
        return work()
    return await asyncio.wrap_future(_lanes[lane - 1].submit(work))


def estimated_tokens(examples: Sequence[Example]) -> int:
    characters = sum(len(message.content) for example in examples for message in example.messages)
    return characters // CHARACTERS_PER_TOKEN + ROW_TOKENS * len(examples)


class Judge(Protocol):
    async def judge(self, examples: Sequence[Example], progress: Progress) -> list[Verdict]: ...

    async def warm_up(self) -> None: ...


def judge_for(guard: Guard) -> Judge:
    if isinstance(guard, Composite):
        return ByMember(guard)
    return ByWindow(guard) if isinstance(guard, Scorer) else ByRow(guard)


class ByRow:
    """A guard of someone else's, which takes whole rows."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._queue: FairQueue[Example, Verdict] = FairQueue(guard.score, Verdict.failure)

    async def judge(self, examples: Sequence[Example], progress: Progress) -> list[Verdict]:
        costs = [estimated_tokens([example]) for example in examples]
        progress.unread_tokens = sum(costs)
        return await self._queue.run(progress, examples, costs)

    async def warm_up(self) -> None:
        self._guard.load()  # it gets no trial row, as a call may cost money


class ByWindow:
    """One of our guards. The windows of a long row wait their turn one by one, unless they were read lately."""

    def __init__(self, guard: Scorer) -> None:
        self._guard = guard
        self._policy_tokens = len(guard.renderer.prefix) if isinstance(guard.renderer, Renderer) else 0  # read once
        is_quick = bool(guard.manifest.onnx)
        self._queue: FairQueue[Window, Reading] = FairQueue(self._read, _failed_reading, guard.concurrency, is_quick)
        self._recent = RecentReadings()

    async def judge(self, examples: Sequence[Example], progress: Progress) -> list[Verdict]:
        try:
            return await self._judge(examples, progress)
        except Exception as error:  # the message may quote content
            warn(f"Reading an input failed with {type(error).__name__}.")
            return [Verdict.failure(type(error).__name__)] * len(examples)

    async def _judge(self, examples: Sequence[Example], progress: Progress) -> list[Verdict]:
        guard, characters = self._guard, estimated_tokens(examples) * CHARACTERS_PER_TOKEN
        obstacles = await off_loop(characters, lambda: [guard.obstacle(example) for example in examples])
        verdicts = {place: Verdict.failure(obstacle) for place, obstacle in enumerate(obstacles) if obstacle}
        places = [place for place in range(len(examples)) if place not in verdicts]
        rows = [examples[place] for place in places]

        layouts = await off_loop(characters, lambda: [guard.renderer.layout(row) for row in rows])
        on_excerpts = await self._run([layout.excerpts for layout in layouts], [None] * len(rows), progress)
        cuts = await off_loop(characters, lambda: list(map(guard.cut, layouts, on_excerpts)))
        on_windows = await self._run([cut.windows for cut in cuts], [row.task for row in rows], progress)
        for place, readings in zip(places, map(Readings.of, cuts, on_excerpts, on_windows), strict=True):
            verdict = guard.verdict(examples[place].task, readings, categories=True)
            verdicts[place] = await self._without_ignored(verdict, examples[place], progress)
        return [verdicts[place] for place in range(len(examples))]

    async def _without_ignored(self, verdict: Verdict, example: Example, progress: Progress) -> Verdict:
        if not self._guard.ignored:
            return verdict
        lenient, sentences = await off_loop(len(example.text), lambda: self._guard.without_ignored(verdict, example))
        return unless_objected(lenient, await self._judge(sentences, progress))

    async def warm_up(self) -> None:
        """The first pass reads the policy, and the second shows the queue how quick a batch can be."""
        self._guard.load()
        for text in ("Hello.", "Thanks."):
            await self.judge([Example("warm-up", (Message("user", text),))], Progress(1, 0))

    async def _run(self, groups: list[list[Ids]], tasks: list[Task | None], progress: Progress) -> list[list[Reading]]:
        windows = [(task, ids) for task, group in zip(tasks, groups, strict=True) for ids in group]
        if not windows:  # the estimate of its tokens still stands
            return [[] for _ in groups]
        keys = [window_key(progress.client, *window) for window in windows]
        known = self._recent.known(keys)
        unread = {key: window for key, window in zip(keys, windows, strict=True) if key not in known}
        costs = [max(len(ids) - self._policy_tokens, ROW_TOKENS) for _, ids in unread.values()]
        progress.unread_tokens = sum(costs)
        readings = await self._queue.run(progress, list(unread.values()), costs)
        fresh = dict(zip(unread, readings, strict=True))
        self._recent.keep(fresh)
        known |= fresh
        return regrouped([known[key] for key in keys], groups)

    def _read(self, windows: list[Window]) -> list[Reading]:
        return self._guard.read_windows([ids for _, ids in windows], [task for task, _ in windows])


class ByMember:
    """Each member has its own queue, so rows that a cascade's fast guard settles never wait for the slow one."""

    def __init__(self, guard: Composite) -> None:
        self._guard = guard
        self._members = [judge_for(member) for member in guard.members]

    async def judge(self, examples: Sequence[Example], progress: Progress) -> list[Verdict]:
        answers: list[Answers] = []
        for member in self._members:
            rows = self._guard.rows_for_next(examples, answers)
            verdicts = await member.judge(list(rows.values()), progress)
            answers.append(dict(zip(rows, verdicts, strict=True)))
        return self._guard.joined(examples, answers)

    async def warm_up(self) -> None:
        for member in self._members:
            await member.warm_up()


def _failed_reading(reason: str) -> Reading:
    return Reading(math.nan, failure=reason)
