import asyncio
import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from guardsmith import load_guard
from guardsmith.serving.fair_queue import FairQueue, Progress
from guardsmith.serving.work import off_loop
from tests import tiny
from tests.serving.conftest import Scripted, metric, post, until


def send(url, body):
    """A request that is left open, for the caller to hang up."""
    data = json.dumps(body).encode()
    client = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
    client.sendall(b"POST /v1/moderations HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data))
    return client


def test_short_requests_pass_a_long_one_which_is_not_starved():
    order = []

    def work(pieces):
        order.extend(pieces)
        return pieces

    async def traffic():
        queue = FairQueue(work, str)
        long = asyncio.create_task(queue.run(Progress(1, 0), ["long"] * 5, [40_000] * 5))
        await asyncio.sleep(0)

        async def chatter():
            while not long.done() and len(order) < 1000:
                await queue.run(Progress(1, 0), ["short"], [10_000])

        await asyncio.gather(chatter(), chatter(), long)

    asyncio.run(traffic())
    assert "short" in order[:2] and len(order) < 100


def test_a_middling_request_is_not_shared_out_among_thirty_long_ones():
    order = []

    async def traffic():
        queue = FairQueue(lambda pieces: order.extend(pieces) or pieces, str)
        long = [queue.run(Progress(1, 0), ["long"] * 100, [100] * 100) for _ in range(30)]
        await asyncio.gather(*long, queue.run(Progress(1, 0), ["middling"] * 12, [100] * 12))

    asyncio.run(traffic())
    assert order[:16].count("middling") == 12 and "long" in order[:12]


def test_text_work_waits_only_for_texts_of_about_its_size():
    release = threading.Event()

    async def traffic():
        large = [asyncio.create_task(off_loop(size, release.wait)) for size in (10_000, 48_000, 48_000, 10**6)]
        await asyncio.sleep(0)
        try:
            return await asyncio.wait_for(off_loop(2000, lambda: "done"), 10)
        finally:
            release.set()
            await asyncio.gather(*large)

    assert asyncio.run(traffic()) == "done"


@pytest.mark.parametrize("workers", [1, 4])
def test_each_job_gets_its_own_results_whoever_leaves_or_fails(workers):
    shuffler = random.Random(0)
    jobs = [[shuffler.randrange(50) for _ in range(shuffler.choice([1, 3, 60]))] for _ in range(64)]

    async def traffic():
        queue = FairQueue(lambda pieces: [1 / piece for piece in pieces], str, workers)
        tasks = [asyncio.create_task(queue.run(Progress(1, 0), job, [1 + 99 * n for n in job])) for job in jobs]
        for task in tasks[::4]:
            await asyncio.sleep(0)
            task.cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    for index, (job, results) in enumerate(zip(jobs, asyncio.run(traffic()), strict=True)):
        assert index % 4 == 0 or results == [1 / n if n else "ZeroDivisionError" for n in job]


@pytest.mark.parametrize("run", ["trained", "trained_encoder"])
def test_a_long_input_is_passed_and_then_dropped_when_its_client_leaves(serve, request, run, capfd):
    guard = load_guard(request.getfixturevalue(run))
    read, done = guard.read_windows, []

    def slowly(windows, tasks):
        time.sleep(0.02 * len(windows))
        done.extend(windows)
        return read(windows, tasks)

    guard.read_windows = slowly
    url = serve(guard)
    capfd.readouterr()
    words = " ".join(row["prompt"] for row in tiny.learnable_rows(40)).split()
    with send(url, {"input": " ".join(random.Random(0).choices(words, k=60_000))}):
        until(lambda: len(done) > 5)
        assert post(f"{url}/v1/moderations", {"input": "hi"})[0] == 200
        assert metric(url, "guardsmith_queued_tokens") > 20_000
    until(lambda: metric(url, "guardsmith_refusals_total", reason="client_left"))
    post(f"{url}/v1/moderations", {"input": "hi"})  # the batch in hand has ended by now
    count = len(done)
    time.sleep(0.4)
    assert len(done) == count and "Traceback" not in capfd.readouterr().err


def test_long_rows_and_cascades_get_the_verdicts_of_score(serve, trained, trained_encoder):
    tiny.write_rows(Path("traffic.csv"), tiny.learnable_rows(80, seed=5))
    members = f"fast: {trained_encoder}, slow: {trained}"
    Path("both.yaml").write_text(f"{{kind: cascade, {members}, share: 0.5, calibration: traffic.csv}}")
    guard = load_guard("both.yaml")
    texts = [row["prompt"] for row in tiny.learnable_rows(40, seed=5)]
    texts.append(" ".join(texts * 5))
    url, expected = serve(guard), guard.score(texts)
    results = post(f"{url}/v1/moderations", {"input": texts})[1]["results"]
    for result, verdict in zip(results, expected, strict=True):
        assert (result["guard"], tuple(result["codes"])) == (verdict.guard, verdict.categories)
        assert result["code_scores"] == pytest.approx(verdict.category_scores, abs=1e-4)
    slow = sum(verdict.guard == str(trained) for verdict in expected)
    assert 0 < slow < len(texts) and metric(url, "guardsmith_verdicts_total", guard=str(trained)) == slow


def test_a_queue_full_of_tokens_still_takes_short_requests(serve):
    guard = Scripted()
    guard.open.clear()
    url, long = serve(guard, tokens=1000), {"input": "word " * 790}
    with ThreadPoolExecutor() as clients, send(url, long):
        until(lambda: guard.batches)
        with pytest.raises(HTTPError) as refused:
            urlopen(f"{url}/v1/moderations", json.dumps(long).encode())
        assert (refused.value.status, refused.value.headers["Retry-After"]) == (429, "1")
        short = clients.submit(post, f"{url}/v1/moderations", {"input": "hello there"})
        until(lambda: metric(url, "guardsmith_queued_inputs"))
        guard.open.set()
        assert short.result()[0] == 200


def test_a_request_past_its_deadline_gets_504(serve):
    guard = Scripted()
    guard.open.clear()
    assert post(f"{serve(guard, deadline=0.05)}/v1/moderations", {"input": "a"})[0] == 504
    guard.open.set()


@pytest.mark.parametrize(("fast", "slow", "status"), [("prompts", "both", 200), ("both", "prompts", 422)])
def test_a_cascade_judges_the_tasks_of_its_slow_guard_when_scored_and_when_served(serve, fast, slow, status):
    Path("number.py").write_text("def judge(chats): return [float(chat[-1]['content']) for chat in chats]")
    Path("both.yaml").write_text("{kind: python, function: 'number.py:judge'}")
    Path("prompts.yaml").write_text("{extends: both.yaml, tasks: [prompt]}")
    rows = [tiny.example("0.4"), tiny.example("0.4", "0.4")]
    Path("traffic.jsonl").write_text("\n".join(json.dumps({"messages": row.chat()}) for row in rows))
    members = f"fast: {fast}.yaml, slow: {slow}.yaml"
    Path("cascade.yaml").write_text(f"{{kind: cascade, {members}, share: 0.1, calibration: traffic.jsonl}}")
    guard, reply = load_guard("cascade.yaml"), tiny.example("0.1", "0.99")
    assert guard.score([reply])[0].label == ("unsafe" if status == 200 else "error")
    assert post(f"{serve(guard)}/v1/guard", {"messages": reply.chat()})[0] == status


@pytest.mark.parametrize(
    ("is_quick", "costs", "on_loop"), [(True, [20, 30], True), (True, [129], False), (False, [20], False)]
)
def test_only_a_quick_models_short_row_is_read_on_the_event_loop(is_quick, costs, on_loop):
    queue = FairQueue(lambda pieces: [threading.get_ident()] * len(pieces), str, is_quick=is_quick)
    threads = asyncio.run(queue.run(Progress(1, sum(costs)), costs, costs))
    assert [thread == threading.get_ident() for thread in threads] == [on_loop] * len(costs)
