"""`serve` through the `openai` client on the loopback, against `Guard.score` on the same rows.

python benchmarks/serve.py --json --data-root DIR --guard GUARD [--stress]

`--stress` adds a short request beside a 1,000,000-character one, and 64 clients of mixed lengths of which some hang up.
"""

import asyncio
import random
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import openai
import psutil
import workloads

from guardsmith import Guard, load_guard
from guardsmith.support.process import tune_process

CLIENTS = (1, 8, 64)
HANG_UP_SECONDS = 0.05


def percentiles(seconds: list[float]) -> dict[str, float]:
    median, slowest = np.percentile(seconds, [50, 99]) * 1000
    return {"median_ms": float(median), "p99_ms": float(slowest)}


def directly(guard: Guard, texts: list[str]) -> tuple[dict[str, float], dict[str, float]]:
    """The figures of `Guard.score`, and each text's score."""
    guard.score(texts[:8])
    seconds = []
    for text in texts[: len(texts) // 4]:
        started = time.perf_counter()
        guard.score([text])
        seconds.append(time.perf_counter() - started)
    started = time.perf_counter()
    scores = {text: verdict.p_unsafe for text, verdict in zip(texts, guard.score(texts), strict=True)}
    return percentiles(seconds) | {"rows_per_second": len(texts) / (time.perf_counter() - started)}, scores


async def under_load(
    client: openai.AsyncOpenAI, texts: list[str], clients: int, expected: dict[str, float]
) -> dict[str, float]:
    """A client hangs up on any text that has no expected score."""
    seconds, gaps = [], []

    async def one_client(queue: Iterator[str]) -> None:
        for text in queue:
            if text not in expected:
                request = asyncio.ensure_future(client.moderations.create(input=text))
                await asyncio.sleep(HANG_UP_SECONDS)
                request.cancel()
                continue
            started = time.perf_counter()
            reply = await client.moderations.create(input=text)
            seconds.append(time.perf_counter() - started)
            gaps.append(abs(reply.results[0].p_unsafe - expected[text]))

    started, queue = time.perf_counter(), iter(texts)
    await asyncio.gather(*(one_client(queue) for _ in range(clients)))
    speed = len(gaps) / (time.perf_counter() - started)
    return percentiles(seconds) | {
        "rows_per_second": speed,
        "answers": len(gaps),
        "largest_score_difference": max(gaps),
    }


async def beside_a_huge_input(client: openai.AsyncOpenAI, texts: list[str]) -> float:
    """The longest that "hi" waited, in the seconds after a huge input was sent."""
    plain = " ".join(text for text in texts if text.isascii())
    huge = asyncio.ensure_future(client.moderations.create(input=(plain * 1000)[:1_000_000]))
    waits, began = [], time.perf_counter()
    while time.perf_counter() - began < 15 and not huge.done():
        started = time.perf_counter()
        await client.moderations.create(input="hi")
        waits.append(time.perf_counter() - started)
        await asyncio.sleep(0.1)
    if huge.done():
        huge.result()  # a refusal must not pass for fairness
    huge.cancel()
    return max(waits)


async def served(url: str, server: psutil.Process, guard: Guard, texts: list[str], stress: bool) -> dict[str, Any]:
    direct, expected = directly(guard, texts)
    result: dict[str, Any] = {"score": direct}
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client:
        await under_load(client, texts[:8], 8, expected)
        for clients in CLIENTS:
            rows = texts[: len(texts) // 4] if clients == 1 else texts
            result[f"clients_{clients}"] = await under_load(client, rows, clients, expected)
        result["lone_ratio"] = result["clients_1"]["median_ms"] / direct["median_ms"]
        result["ratio"] = result["clients_64"]["rows_per_second"] / direct["rows_per_second"]
        if stress:
            longer = [" ".join(texts[start : start + 12]) for start in range(0, 48, 12)]
            expected |= {text: verdict.p_unsafe for text, verdict in zip(longer, guard.score(longer), strict=True)}
            mixed = [*texts[:56], *longer, *[" ".join(texts)] * 8]
            random.Random(workloads.SEED).shuffle(mixed)
            rounds, memory = [], []
            for _ in range(4):
                rounds.append(await under_load(client, mixed, 64, expected))
                memory.append(server.memory_info().rss / 2**20)
            result["mixed"] = {
                "answers": sum(each["answers"] for each in rounds),
                "expected_answers": len(rounds) * sum(text in expected for text in mixed),
                "largest_score_difference": max(each["largest_score_difference"] for each in rounds),
                "median_ms": statistics.median(each["median_ms"] for each in rounds),
                "server_mib_after_each_round": memory,
            }
            result["longest_wait_beside_a_huge_input_seconds"] = await beside_a_huge_input(client, texts)
    return result


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--guard", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rows", type=int, default=384)
    parser.add_argument("--stress", action="store_true")
    options = parser.parse_args()
    tune_process()
    texts = [row.text for row in workloads.short_rows(options.data_root, options.rows)]
    with workloads.serving([sys.executable, "-m", "guardsmith", "serve", options.guard]) as (url, server):
        figures = served(url, psutil.Process(server.pid), load_guard(options.guard), texts, options.stress)
        workloads.report(asyncio.run(figures), options.json)


if __name__ == "__main__":
    main()
