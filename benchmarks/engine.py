"""A decoder through llama-server at 16 and at 8 bits, against its own scorer: the drift and the speed.

python benchmarks/engine.py --json --data-root DIR --bundle FOLDER --programs FOLDER

The bundle is from `publish --gguf`, and the programs are llama-server and llama-quantize. Nothing is calibrated again.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import workloads

from guardsmith import Guard, load_guard
from guardsmith.example import Example, Verdict
from guardsmith.guards.engine import adopt_engine
from guardsmith.support.process import tune_process


def timed(guard: Guard, rows: list[Example]) -> tuple[list[Verdict], float]:
    guard.score(rows[:4], categories=False)
    started = time.perf_counter()
    verdicts = guard.score(rows, categories=False)
    return verdicts, len(rows) / (time.perf_counter() - started)


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--bundle", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=96)
    options = parser.parse_args()
    tune_process()
    rows = workloads.short_rows(options.data_root, options.rows)
    expected, speed = timed(load_guard(options.bundle), rows)
    result = {"ours": {"rows_per_second": speed}}
    with tempfile.TemporaryDirectory() as folder:
        files = {"f16": options.bundle / "model.gguf", "q8_0": Path(folder, "q8.gguf")}
        subprocess.run([options.programs / "llama-quantize", *files.values(), "Q8_0"], check=True, capture_output=True)
        for name, file in files.items():
            command = workloads.llama_server(options.programs / "llama-server", file, torch.get_num_threads())
            with workloads.serving(command, stderr=subprocess.DEVNULL) as (url, _):
                guard = load_guard(options.bundle)
                adopt_engine(guard, url)
                verdicts, speed = timed(guard, rows)
            pairs = list(zip(verdicts, expected, strict=True))
            drift = np.array([abs(theirs.p_unsafe - ours.p_unsafe) for theirs, ours in pairs])
            result[name] = {
                "rows_per_second": speed,
                "mean_drift": float(drift.mean()),
                "largest_drift": float(drift.max()),
                "changed_verdicts": sum(theirs.label != ours.label for theirs, ours in pairs) / len(rows),
            }
    workloads.report(result, options.json)


if __name__ == "__main__":
    main()
