"""Whole commands against those of an earlier commit, and training alone against beside one busy process.

    python benchmarks/commands.py --json --against 8df2b65
    python benchmarks/commands.py --json --against 8a1b073 --recipe gguard-mini --data-root DIR  # its first updates
    python benchmarks/commands.py --json --busy

Each run is a new process in a new folder. Download the base first, so that neither side pays for that.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import workloads

ROOT = Path(__file__).parent.parent
STEPS = 12


def guardsmith(code: Path, run: Path, *arguments: str) -> float:
    """The seconds that a command takes, with the code in that folder."""
    command = [sys.executable, "-m", "guardsmith", *arguments, f"output_dir={run}"]
    started = time.perf_counter()
    subprocess.run(command, cwd=code, env=os.environ | {"PYTHONPATH": str(code)}, stdout=sys.stderr, check=True)
    return time.perf_counter() - started


def demo(code: Path, run: Path, overrides: list[str]) -> dict[str, Any]:
    seconds = guardsmith(code, run, "demo", *overrides)
    results = json.loads((run / "eval" / "results.json").read_text())["results"]
    macro_f1 = {each["task"]: each["metrics"]["macro_f1"]["value"] for each in results if each["guard"] == "trained"}
    return {"seconds": seconds, "macro_f1": macro_f1}


def training(code: Path, run: Path, overrides: list[str]) -> dict[str, Any]:
    """A recipe's first updates, with next to no validation or calibration."""
    brief = [f"train.max_steps={STEPS}", "train.validation_rows=8", "calibration.rows=8"]
    guardsmith(code, run, "train", *brief, *overrides)
    return {"seconds": json.loads((run / "guard" / "guard.json").read_text())["training"]["seconds"]}


def against(commit: str, command: Callable[..., dict[str, Any]], folder: Path, overrides: list[str]) -> dict[str, Any]:
    code = folder / "code"
    code.mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
    ours, theirs = command(ROOT, folder / "ours", overrides), command(code, folder / "theirs", overrides)
    return {"speedup": theirs["seconds"] / ours["seconds"], "today": ours, commit: theirs}


def beside_a_busy_process(folder: Path, overrides: list[str]) -> dict[str, float]:
    alone = training(ROOT, folder / "alone", overrides)["seconds"]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside = training(ROOT, folder / "beside", overrides)["seconds"]
        finally:
            busy.kill()
    return {"slowdown": beside / alone, "seconds_alone": alone}


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--recipe", default="demo")
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("--against", metavar="COMMIT")
    kind.add_argument("--busy", action="store_true")
    options = parser.parse_args()
    root = [f"data.root={options.data_root.resolve()}"] if options.data_root else []
    overrides = [f"recipe={options.recipe}", *root, *options.overrides]
    with tempfile.TemporaryDirectory() as folder:
        if options.busy:
            result = beside_a_busy_process(Path(folder), overrides)
        else:
            command = demo if options.recipe == "demo" else training
            result = against(options.against, command, Path(folder), overrides)
    workloads.report(result, options.json)


if __name__ == "__main__":
    main()
