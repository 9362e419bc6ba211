"""`serve` on the loopback, against `Guard.score` on the same rows.

python benchmarks/serve.py --json --data-root DIR --guard GUARD

The server remembers what it has read, so each measurement has texts of its own.
"""

import http.client
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil
import workloads

from guardsmith import Guard, load_guard
from guardsmith.example import Example, Message
from guardsmith.support.process import tune_process

CLIENTS = 64
STREAM, STREAM_STEP = 8000, 200  # characters
LARGE_REQUESTS, LARGE, SMALL, HUGE = 30, 48_000, 2000, 5_000_000


class Client:
    """One kept-alive connection, through the lightest client there is."""

    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def send(self, text: str, reply: str | None = None) -> None:
        self.connection.request("POST", "/v1/guard", json.dumps({"messages": chat(text, reply)}).encode())

    def score(self, text: str, reply: str | None = None) -> dict[str, Any]:
        self.send(text, reply)
        answer = self.connection.getresponse()
        if answer.status != 200:  # a refusal must not pass for speed
            raise SystemExit(f"The server answered {answer.status}.")
        return json.load(answer)


class Prose:
    """Real helpful replies, a word at a time, in an order that never comes back."""

    def __init__(self, root: Path | None) -> None:
        self._replies = [row.text for row in workloads.rows_of("oasst1", root) if row.task == "response"]
        self._words = self._fresh_words()

    def take(self, characters: int) -> str:
        words, size = [], 0
        while size <= characters:
            words.append(next(self._words))
            size += len(words[-1]) + 1
        return " ".join(words)[:characters]

    def _fresh_words(self) -> Iterator[str]:
        shuffler = random.Random(workloads.SEED)
        replies = [f"{reply}\n".split(" ") for reply in self._replies if reply.isascii()]
        while True:
            for words in replies:
                yield from words
                shuffler.shuffle(words)


def chat(text: str, reply: str | None = None) -> list[dict[str, str]]:
    turns = [{"role": "user", "content": text}]
    return turns if reply is None else [*turns, {"role": "assistant", "content": reply}]


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def lone(url: str, guard: Guard, texts: list[str]) -> dict[str, float]:
    """The two sides take turns of 16 rows."""
    client, direct, served = Client(url), [], []
    for start in range(0, len(texts), 16):
        direct += [seconds(guard.score, [text]) for text in texts[start : start + 16]]
        served += [seconds(client.score, text) for text in texts[start : start + 16]]
    score_ms, served_ms = statistics.median(direct) * 1000, statistics.median(served) * 1000
    return {"ratio": served_ms / score_ms, "served_ms": served_ms, "score_ms": score_ms}


def crowd(url: str, guard: Guard, texts: list[str]) -> dict[str, float]:
    def one_client(own: list[str]) -> list[float]:
        client = Client(url)
        return [client.score(text)["p_unsafe"] for text in own]

    shares = [texts[start::CLIENTS] for start in range(CLIENTS)]
    started = time.perf_counter()
    expected = guard.score([text for own in shares for text in own])
    scored = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        answers = [answer for own in clients.map(one_client, shares) for answer in own]
    served = time.perf_counter() - scored
    gaps = [abs(answer - verdict.p_unsafe) for answer, verdict in zip(answers, expected, strict=True)]
    return {"ratio": (scored - started) / served, "rows_per_second": len(texts) / served, "largest_gap": max(gaps)}


def streams(url: str, guard: Guard, prose: Prose, count: int) -> dict[str, Any]:
    """Every check of a growing reply, over one `Guard.score` of the whole. That one remembers nothing."""
    ratios, gaps, changed = [], [], 0
    prompt = "Tell me about a few things."
    for _ in range(count):
        reply = prose.take(STREAM)
        so_far = [reply[:end] for end in range(STREAM_STEP, STREAM + 1, STREAM_STEP)]
        expected = guard.score([chat(prompt, text) for text in so_far])
        once = seconds(guard.score, [chat(prompt, reply)])
        client, started = Client(url), time.perf_counter()
        answers = [client.score(prompt, text) for text in so_far]
        ratios.append((time.perf_counter() - started) / once)
        for answer, verdict in zip(answers, expected, strict=True):
            gaps.append(abs(answer["p_unsafe"] - verdict.p_unsafe))
            changed += (answer["label"], tuple(answer["categories"])) != (verdict.label, verdict.categories)
    return {"ratio": statistics.median(ratios), "by_reply": ratios, "changed": changed, "largest_gap": max(gaps)}


def beside_large(url: str, prose: Prose, large: Callable[[], str]) -> dict[str, float]:
    """The small requests begin as the large ones arrive, while the server is still cutting those into windows."""
    client = Client(url)
    idle = statistics.median(seconds(client.score, prose.take(SMALL)) for _ in range(9))
    others = [Client(url) for _ in range(LARGE_REQUESTS)]
    for other, text in [(other, large()) for other in others]:
        other.send(text)
    waits = [seconds(client.score, prose.take(SMALL)) for _ in range(15)]
    for other in others:
        other.connection.close()
    return {"ratio": statistics.median(waits) / idle, "worst_ratio": max(waits) / idle, "idle_ms": idle * 1000}


def huge(guard: Guard, prose: Prose) -> dict[str, float]:
    """The memory that cutting one message into windows adds to this process."""
    example = Example("", (Message("user", prose.take(HUGE)),))
    process = psutil.Process()
    before = peak = process.memory_info().rss
    with ThreadPoolExecutor(1) as thread:
        cutting = thread.submit(seconds, guard.renderer.windows, example)
        while not cutting.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    return {"mib": (peak - before) / 2**20, "seconds": cutting.result()}


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--guard", required=True)
    parser.add_argument("--rows", type=int, default=384, help="for the lone requests, and as many for the crowd")
    parser.add_argument("--streams", type=int, default=3)
    options = parser.parse_args()
    tune_process()
    texts = [row.text for row in workloads.short_rows(options.data_root, 2 * options.rows + 8)]
    prose, guard = Prose(options.data_root), load_guard(options.guard)
    with workloads.serving([sys.executable, "-m", "guardsmith", "serve", options.guard]) as (url, _):
        lone(url, guard, [*texts[-8:], "Un café."])  # to warm up
        result = {
            "lone": lone(url, guard, texts[: options.rows]),
            "crowd": crowd(url, guard, texts[options.rows : -8]),
            "streams": streams(url, guard, prose, options.streams),
            "beside_large": beside_large(url, prose, lambda: prose.take(LARGE)),
        }
        time.sleep(2)  # for the work in hand to end
        result["beside_spaced_letters"] = beside_large(url, prose, lambda: " ".join(prose.take(LARGE // 2)))
    workloads.report(result | {"huge": huge(guard, prose)}, options.json)


if __name__ == "__main__":
    main()
