"""Throughput of `serve` under 32 concurrent clients on loopback, against `score` on the same rows.

python benchmarks/serve.py --json --data-root DIR --guard runs/gguard-mini/guard
"""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import workloads

from guardsmith import load_guard
from guardsmith.support.process import tune_process

CLIENTS = 32
STARTUP_SECONDS = 600


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--guard", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rows", type=int, default=384)
    options = parser.parse_args()
    tune_process()
    rows, guard = workloads.short_rows(options.data_root, options.rows), load_guard(options.guard)
    guard.score(rows[:CLIENTS])
    started = time.perf_counter()
    expected = [
        v for at in range(0, len(rows), guard.chunk_rows) for v in guard.score(rows[at : at + guard.chunk_rows])
    ]
    direct_seconds = time.perf_counter() - started
    guard.unload()

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    opener = build_opener(ProxyHandler({}))

    def call(route: str, body: bytes | None = None) -> dict:
        with opener.open(f"http://127.0.0.1:{port}{route}", body, timeout=STARTUP_SECONDS) as reply:
            return json.load(reply)

    command = [sys.executable, "-m", "guardsmith", "serve", options.guard, "--port", str(port)]
    with subprocess.Popen(command, stdout=sys.stderr) as server, ThreadPoolExecutor(CLIENTS) as clients:
        try:
            for _ in range(STARTUP_SECONDS):
                with suppress(OSError):
                    if server.poll() is not None or call("/health"):
                        break
                time.sleep(1)
            bodies = [json.dumps({"messages": row.chat()}).encode() for row in rows]
            list(clients.map(lambda body: call("/v1/guard", body), bodies[:CLIENTS]))
            started = time.perf_counter()
            answers = list(clients.map(lambda body: call("/v1/guard", body), bodies))
            seconds = time.perf_counter() - started
        finally:
            server.terminate()
    gaps = [abs(answer["p_unsafe"] - verdict.p_unsafe) for answer, verdict in zip(answers, expected, strict=True)]
    result = {
        "ratio": direct_seconds / seconds,
        "rows_per_second": len(rows) / seconds,
        "score_rows_per_second": len(rows) / direct_seconds,
        "answers": len(answers),
        "largest_score_difference": max(gaps),
        "clients": CLIENTS,
    }
    workloads.report(result, options.json)


if __name__ == "__main__":
    main()
