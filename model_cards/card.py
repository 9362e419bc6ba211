"""A guard's eval card, written only from the records of its run."""

import json
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from guardsmith.errors import GuardsmithError
from guardsmith.eval import tables
from guardsmith.eval.audit.analysis import FORMAT as AUDIT_FORMAT
from guardsmith.eval.records import RESULTS, read_results
from guardsmith.guards.folder import Manifest
from guardsmith.model_cards.privacy import without_paths
from guardsmith.recipe import load_recipe
from guardsmith.support import pages
from guardsmith.support.config import bundled, dump_yaml
from guardsmith.support.storage import read_record, write_text

WEAKEST_SLICES = 6
MIN_SLICE_ROWS = 20
TRAINING_KEYS = ("seed", "policy", "model", "prompt", "lora", "data", "train", "calibration")
INDEXED = ("macro_f1", "f1", "accuracy", "fpr", "fnr", "auroc")


class Export(NamedTuple):
    merged: bool
    verdict_tokens: list[int]  # safe, then unsafe
    drift: float


def render_card(run: Path, location: str, export: Export | None = None) -> str:
    """`location` is what a reader passes to load the guard."""
    guard = run / "guard"
    manifest = Manifest.read(guard)
    weights = manifest.fingerprint(guard)
    results, name = None, None
    if (run / "eval" / RESULTS).exists():
        results = read_results(run / "eval")
        name = next((entry["name"] for entry in results["guards"] if entry["weights"] == weights), None)
        if name is None:
            raise GuardsmithError(
                f"The results in {run / 'eval'} belong to other weights or thresholds than {guard} holds, so no card "
                "is written. Run `guardsmith eval` again, with `trained` among eval.guards."
            )
    elicited = read_record(path, AUDIT_FORMAT) if (path := run / "elicit" / "audit.json").exists() else {"gates": []}

    def own_lines(key: str) -> Any:  # picked first, as two guards' names may be the same once their folders are gone
        return without_paths([line for line in results[key] if line["guard"] == name] if results else [])

    own, probes = own_lines("results"), own_lines("robustness")
    training, results = without_paths(manifest.trained.model_dump(mode="json")), without_paths(results)
    sources = {key: value for key, value in training["data"]["sources"].items() if key in training["sources"]}
    metadata = _metadata(manifest, own, bool(export and export.merged))
    return pages.render(
        Path(__file__).with_name("card.md.jinja"),
        metadata=dump_yaml(metadata),
        manifest=manifest,
        base=without_paths(manifest.model.base),
        training=training,
        sources=sources,
        results=results,
        own=own,
        weakest=_weakest(own),
        probe=next(iter(probes), None),
        gates=without_paths([gate for gate in elicited["gates"] if gate["weights"] == weights]),
        command=_command(manifest.trained.recipe.model_dump(mode="json"), TRAINING_KEYS),
        eval_command=results
        and _command(
            manifest.trained.recipe.model_dump(mode="json") | {"eval": results["settings"]}, ("policy", "data", "eval")
        ),
        recipe=dump_yaml(
            {key: training["recipe"][key] for key in ("seed", "model", "prompt", "lora", "train", "calibration")}
        ),
        location=location,
        export=export,
        merged=bool(export and export.merged),
        tables=tables,
        text=tables.markdown_text,
    )


def write_run_card(run: Path) -> Path:
    write_text(path := run / "eval" / "card.md", render_card(run, "path/to/guard"))
    return path


def _metadata(manifest: Manifest, own: list[dict[str, Any]], merged: bool) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "library_name": "transformers" if merged else "peft",
        "pipeline_tag": "text-classification",
        "tags": ["guardsmith", "safety", "moderation", "guard"],
    }
    if not Path(manifest.model.base).is_absolute():
        metadata["base_model"] = manifest.model.base
    indexed = [
        {
            "task": {"type": "text-classification", "name": f"{result['task']} safety"},
            "dataset": {"type": result["benchmark"], "name": f"{result['benchmark']} ({result['task']}s)"},
            "metrics": [
                {"type": name, "name": tables.TITLES[name], "value": round(value, 4)}
                for name in INDEXED
                if (value := result["metrics"][name]["value"]) is not None
            ],
        }
        for result in own
        if result["errors"] < result["n"]
    ]
    return metadata | ({"model-index": [{"name": manifest.name, "results": indexed}]} if indexed else {})


def _weakest(own: list[dict[str, Any]]) -> tables.Rows:
    slices = [(result, s) for result in own for s in result["slices"] if s["n"] >= MIN_SLICE_ROWS]
    rows = [
        [
            f"{result['benchmark']} {result['task']}s",
            f"{s['by']}: {s['value']}",
            f"{s['n']:,}",
            tables.interval(s["accuracy"]),
        ]
        for result, s in sorted(slices, key=lambda pair: pair[1]["accuracy"]["value"])[:WEAKEST_SLICES]
    ]
    return [["Benchmark", "Slice", "Rows", "Accuracy [95%]"], *rows]


def _command(recipe: dict[str, Any], sections: tuple[str, ...]) -> str:
    """The overrides that turn a bundled recipe, or else the defaults, into the one that was run."""
    name = recipe["name"] if recipe["name"] in bundled("") else ""
    start = load_recipe([], default=name).model_dump(mode="json")

    def overrides(before: Any, after: Any, key: str) -> list[str]:
        if before == after:
            return []
        if isinstance(after, dict) and isinstance(before, dict) and before.keys() == after.keys():
            return [line for k in after for line in overrides(before[k], after[k], f"{key}.{k}")]
        (value,) = without_paths({key.rpartition(".")[2]: after}).values()
        return [f"{key}={value if isinstance(value, str) else json.dumps(value)}"]

    changed = [line for key in sections for line in overrides(start[key], recipe[key], key)]
    return shlex.join([f"recipe={name}", *changed])
