"""An ablation's grid of base models, templates, sources left out and seeds, and the table of its results."""

from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from guardsmith.errors import GuardsmithError
from guardsmith.eval import tables
from guardsmith.eval.records import read_results
from guardsmith.guards.folder import Manifest
from guardsmith.recipe import Recipe
from guardsmith.support import pages
from guardsmith.support.config import dump_yaml, merge
from guardsmith.support.storage import digest, write_json, write_text

FORMAT = 1
COLUMNS = {
    "cell": "Cell",
    "millions": "Parameters (M)",
    "benchmark": "Benchmark",
    "task": "Task",
    "before": "Before",
    "after": "After",
    "gain": "Gain [95%]",
    "auroc_before": "AUROC before",
    "auroc_after": "AUROC after",
    "minutes": "Training minutes",
}


class Cell(NamedTuple):
    name: str
    folder: Path
    recipe: str  # as YAML


def write_results(folder: Path, lines: list[dict[str, Any]], failures: list[str]) -> dict[str, Any]:
    result = {"format": FORMAT, "cells": lines, "failures": failures}
    write_json(folder / "ablation.json", result)
    write_text(folder / "ablation.md", tables.markdown(table(result)))
    write_text(folder / "ablation.svg", _plot(lines))
    return result


def table(result: dict[str, Any]) -> tables.Rows:
    return tables.tabulate(result["cells"], COLUMNS)


def cells(recipe: Recipe) -> list[Cell]:
    grid = recipe.ablate
    if not any(values for _, values in grid):
        raise GuardsmithError("The recipe has no grid. Set ablate.bases, .templates, .leave_out or .seeds.")
    axes: list[list[tuple[str, dict[str, Any]]]] = [
        [(Path(base).name, {"model": {"base": base, "revision": None}}) for base in grid.bases],
        [(Path(template).stem, {"prompt": {"template": template}}) for template in grid.templates],
        [(f"without {name}", {"train": {"leave_out": [name]}}) for name in grid.leave_out],
        [(f"seed {seed}", {"seed": seed}) for seed in grid.seeds],
    ]
    if grid.leave_out:
        axes[2].insert(0, ("all sources", {}))
    shared = merge(
        recipe.model_dump(mode="json", exclude={"ablate", "overwrite"}),
        {"data": {"prepared": str(recipe.folder("data").resolve())}, "eval": {"guards": ["trained", "base"]}},
    )
    found = []
    for choice in product(*filter(None, axes)):
        name, values = ", ".join(label for label, _ in choice), shared
        for _, change in choice:
            values = merge(values, change)
        folder = (
            recipe.output_dir
            / "cells"
            / f"{'-'.join(name.replace(',', '').replace('/', ' ').split())}-{digest(choice)[:4]}"
        )
        found.append(Cell(name, folder, dump_yaml(values | {"output_dir": str(folder)})))
    return found


def lines_of(cell: Cell) -> list[dict[str, Any]]:
    results, training = read_results(cell.folder / "eval"), Manifest.read(cell.folder / "guard").trained
    measured = {(r["guard"], r["benchmark"], r["task"]): r["metrics"] for r in results["results"]}
    lines = []
    for gain in results["comparisons"]:
        before, after = (measured[guard, gain["benchmark"], gain["task"]] for guard in ("base", "trained"))
        lines.append(
            {"cell": cell.name, "millions": round(training.parameters / 1e6), "parameters": training.parameters}
            | {key: gain[key] for key in ("benchmark", "task", "metric")}
            | {"before": before[gain["metric"]]["value"], "after": after[gain["metric"]]["value"]}
            | {"gain": {key: gain[key] for key in ("value", "low", "high")}, "minutes": training.seconds / 60}
            | {"auroc_before": before["auroc"]["value"], "auroc_after": after["auroc"]["value"]}
        )
    return lines


def _plot(lines: list[dict[str, Any]]) -> str:
    figure, axes = pages.new_plot(
        7, 4, xlabel="Parameters", ylabel="Gain from fine-tuning, with 95% interval", xscale="log"
    )
    for name in dict.fromkeys((line["benchmark"], line["task"]) for line in lines):
        own = [line for line in lines if (line["benchmark"], line["task"]) == name]
        sizes, gains = [line["parameters"] for line in own], [line["gain"] for line in own]
        (points,) = axes.plot(sizes, [gain["value"] for gain in gains], "o", label=pages.plot_text(" ".join(name)))
        axes.vlines(sizes, *([gain[end] for gain in gains] for end in ("low", "high")), color=points.get_color())
        if len(axes.lines) == 1:
            for line in own:
                axes.annotate(" " + pages.plot_text(line["cell"]), (line["parameters"], line["gain"]["value"]), size=8)
    if lines:
        axes.legend(frameon=False)
    return pages.svg(figure)
