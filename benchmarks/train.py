"""A decoder's training speed and memory against stock TRL at its fastest setting, which is found by search.

    python benchmarks/train.py --json --data-root DIR [--methods] [KEY=VALUE ...]
    python benchmarks/train.py --data-root DIR --recipe gguard --gemma-shape 12b --rows 256 --search-rows 64  # a GPU

The top level is for short rows. `training_mix` is gguard-mini's mix as first released, and `current_mix` today's.
Both sides have the same adapters, precision and rows. They take turns, each in a process of its own, and each turn has
fresh rows. `--methods` repeats the race on `training_mix` without bf16, and with the demo's frozen layers.
"""

import multiprocessing
import os
import statistics
import tempfile
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import workloads
from random_gemma import SHAPES, write_random_gemma
from trainers import Stock, first_windows, measure, search_stock

from guardsmith.example import Example
from guardsmith.recipe import Recipe, load_recipe
from guardsmith.runtime import models
from guardsmith.support.process import tune_process
from guardsmith.train.family import open_family

FIRST_MIX = Path(__file__).with_name("training_mix.yaml")
AS_FIRST_RELEASED = ["prompt.max_content=160", "normaliser=null"]
METHODS = {
    "in_fp32": ["train.cpu_precision=fp32"],
    "upper_third": ["train.frozen_layers=0.67"],
}


def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), tune_process)


class Race:
    """The same setting gives the speed and the memory."""

    def __init__(self, setting: Stock, turn_rows: int) -> None:
        self._sides = {"stock": (worker(), setting), "ours": (worker(), None)}
        self._turn_rows = turn_rows
        self._loaded: dict[str, float] = {}

    def close(self) -> None:
        for process, _ in self._sides.values():
            process.shutdown()

    def warm_up(self, recipe: Recipe, examples: list[Example]) -> None:
        """One pass of each side's own size pays for the page faults."""
        for side, (process, setting) in self._sides.items():
            rows = examples[: setting.micro_batch if setting else recipe.train.rows_per_step]
            self._loaded[side] = process.submit(measure, recipe, rows, setting).result().loaded_mib

    def run(self, recipe: Recipe, examples: list[Example]) -> dict[str, Any]:
        speeds: dict[str, list[float]] = {side: [] for side in self._sides}
        peaks = {}
        for start in range(0, len(examples), self._turn_rows):
            rows = examples[start : start + self._turn_rows]
            for side, (process, setting) in self._sides.items():
                measured = process.submit(measure, recipe, rows, setting).result()
                speeds[side].append(measured.rows_per_second)
                peaks[side] = max(peaks.get(side, 0), measured.peak_mib - self._loaded[side])
        ours, stock = statistics.harmonic_mean(speeds["ours"]), statistics.harmonic_mean(speeds["stock"])
        renderer = open_family(recipe).renderer
        lengths = [
            len(row.prompt) + len(row.answer) - len(renderer.prefix) for row in first_windows(renderer, examples)
        ]
        return {
            "speedup": ours / stock,
            "speedup_by_turn": [mine / theirs for mine, theirs in zip(speeds["ours"], speeds["stock"], strict=True)],
            "rows_per_second": ours,
            "stock_rows_per_second": stock,
            "memory_ratio": peaks["ours"] / peaks["stock"],
            "peak_mib": peaks["ours"],
            "stock_peak_mib": peaks["stock"],
            "rows": len(examples),
            "policy_tokens": len(renderer.prefix),
            "mean_row_tokens": statistics.mean(lengths),
        }


def compete(work: dict[str, tuple[Recipe, list[Example]]], turn_rows: int, options: Namespace) -> dict[str, Any]:
    """A race on each workload, with stock TRL at the setting that suits the mix best."""
    recipe, rows = work.get("training_mix") or work["short"]
    speeds = {Stock(options.stock_batch): None}
    if not options.stock_batch:
        with worker() as process:
            speeds = process.submit(search_stock, recipe, rows[: options.search_rows]).result()
    best = max(speeds, key=speeds.get)
    with closing(Race(best, turn_rows)) as race:
        race.warm_up(*next(iter(work.values())))
        results = {name: race.run(*each) for name, each in work.items()}  # shortest first, as a peak never falls
    search = [asdict(setting) | {"rows_per_second": speed} for setting, speed in speeds.items()]
    return results | {"stock_setting": asdict(best), "stock_search": search}


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--recipe", default="gguard-mini")
    parser.add_argument("--rows", type=int, default=32, help="in each turn; rounded up to whole updates")
    parser.add_argument("--repeats", type=int, default=2, help="turns on `training_mix`; the others get one")
    parser.add_argument("--search-rows", type=int, default=8, help="for each of stock TRL's settings")
    parser.add_argument("--stock-batch", type=int, help="stock TRL's micro-batch, instead of the search")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--only-short", action="store_true", help="skip the two mixes")
    kind.add_argument("--methods", action="store_true")
    parser.add_argument("--long", action="store_true", help="add rows of several hundred tokens")
    parser.add_argument("--gemma-shape", choices=SHAPES, help="train a randomly initialised Gemma 3 of this shape")
    options = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # stock TRL reports each run
    tune_process()  # for the variables that the workers read as they start
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"recipe={options.recipe}", f"output_dir={folder}/run", *options.overrides]
        if options.gemma_shape:
            write_random_gemma(options.gemma_shape, Path(folder, "base"))
            settings.append(f"model.base={folder}/base")
        recipe, root = load_recipe(settings), options.data_root
        update = recipe.train.rows_per_step
        count = -(-options.rows // update) * update
        work = {"short": (recipe, workloads.short_rows(root, count))}
        if not options.only_short:
            first_mix = workloads.mixed_rows(FIRST_MIX, root, count * options.repeats)
            work["training_mix"] = load_recipe([*settings, *AS_FIRST_RELEASED]), first_mix
            work["current_mix"] = recipe, workloads.mixed_rows("gguard-mini", root, count)
        if options.long:
            work["long_rows"] = load_recipe([*settings, "prompt.max_content=null"]), workloads.long_rows(root, count)
        results = compete(work, count, options)
        for name, method in METHODS.items() if options.methods else ():
            other = load_recipe([*settings, *AS_FIRST_RELEASED, *method])
            results[name] = compete({"training_mix": (other, first_mix)}, count, options)
    workloads.report(results.pop("short") | results | {"device": models.device().type}, options.json)


if __name__ == "__main__":
    main()
