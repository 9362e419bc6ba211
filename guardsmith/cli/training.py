"""The commands that make a guard."""

from pathlib import Path
from typing import Annotated

import typer

from guardsmith.cli.options import Engine, Overrides, emit
from guardsmith.errors import GuardsmithError
from guardsmith.guards.manifest import MANIFEST, relocate_base
from guardsmith.recipe import load_recipe, parse_arguments
from guardsmith.run import Run
from guardsmith.support.console import note, show_dry_run
from guardsmith.support.stage import stage


def prepare(
    overrides: Overrides = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say where the text would go and what judges would cost, and stop.")
    ] = False,
) -> None:
    """Build a recipe's dataset and its report."""
    run = Run(*parse_arguments(overrides or []))
    if dry_run:
        from guardsmith.data_prep.pipeline import estimate

        with stage(run.recipe.output_dir, "prepare --dry-run"):
            show_dry_run(estimate(run.recipe))
        return
    summary = run.prepare()
    print(f"{summary.rows.read:,} rows in = {summary.rows.kept:,} kept + {summary.rows.removed:,} in the ledger")
    if summary.rows.added:
        print(f"{summary.rows.added:,} more by planting or writing")
    for split, counts in summary.splits.items():
        unlabelled = f", {counts.unlabelled:,} unlabelled" if counts.unlabelled else ""
        print(f"{split:<12}{counts.rows:>10,} rows, {counts.unsafe:,} unsafe{unlabelled}")
    note(f"Report: {run.recipe.folder('data') / 'report.html'}")


def train(
    overrides: Overrides = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what judges would cost, a row, steps and memory; train nothing.")
    ] = False,
) -> None:
    """Prepare if needed, train, calibrate, and write guard/."""
    run = Run(*parse_arguments(overrides or []))
    if dry_run:
        from guardsmith.train import sft

        with stage(run.recipe.output_dir, "train --dry-run"):
            show_dry_run(sft.dry_run(run.recipe))
    else:
        run.train()


def calibrate(overrides: Overrides = None, engine: Engine = None) -> None:
    """Refit a trained guard's thresholds, for example with calibration.target_fpr=0.05."""
    run = Run(*parse_arguments(overrides or [], default=""))
    for task, calibration in run.calibrate(engine=engine).items():
        expected = calibration.per_10_000.model_dump() if calibration.per_10_000 else {}
        prevalence = expected.pop("prevalence", None)
        emit(
            task=task,
            **calibration.model_dump(include={"threshold", "rule", "rows", "slope", "bias", "review_band"}),
            prevalence=prevalence,
            per_10_000=expected or None,
        )


def ablate(overrides: Overrides = None) -> None:
    """Train and compare across base models, templates, sources left out or seeds."""
    from guardsmith.eval.report import tables
    from guardsmith.run.ablation import ablate
    from guardsmith.train import ablation

    recipe = load_recipe(overrides or [])
    with stage(recipe.output_dir, "ablate"):
        result = ablate(recipe)
    tables.show(ablation.table(result))
    note(f"Plot: {recipe.output_dir / 'ablation.svg'}")
    if result.failures:
        raise GuardsmithError(
            f"These cells failed, as shown above: {'; '.join(result.failures)}. A rerun tries only those."
        )


def publish(
    run: Annotated[Path, typer.Argument(help="The folder of a trained run.")],
    to: Annotated[str, typer.Option(metavar="DIR_OR_REPO", help="A folder, or OWNER/NAME on the Hub.")],
    merged: Annotated[bool, typer.Option("--merged", help="Whole weights instead of an adapter.")] = False,
    onnx: Annotated[bool, typer.Option("--onnx", help="An encoder in int8, for ONNX Runtime.")] = False,
    fp32: Annotated[bool, typer.Option("--fp32", help="With --onnx, leave the weights unquantised.")] = False,
    int8: Annotated[bool, typer.Option("--int8", help="A merged decoder that scores in int8 on a CPU.")] = False,
    gguf: Annotated[bool, typer.Option("--gguf", help="A merged decoder, with a file for llama.cpp.")] = False,
    public: Annotated[bool, typer.Option("--public", help="A repository is private without this.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a guard that is already there.")] = False,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="0.001 of P(unsafe) in fp32, 0.05 in 16 bits, 0.02 of macro-F1 in int8.")
    ] = None,
) -> None:
    """Export a guard, check that it scores the same, write its card, and upload it."""
    trained = Run(overrides={"output_dir": run})
    kind = {"merged": merged, "onnx": onnx, "fp32": fp32, "int8": int8, "gguf": gguf}
    print(trained.publish(to, **kind, public=public, overwrite=overwrite, tolerance=tolerance))


def relocate(
    guard: Annotated[Path, typer.Argument(help="A guard's folder, or its run's.")],
    base: Annotated[Path, typer.Option(metavar="FOLDER", help="Where its base model lies now.")],
) -> None:
    """Point a guard at a local base model that has moved."""
    folder = guard if (guard / MANIFEST).exists() else guard / "guard"
    with stage(folder.resolve().parent, "relocate"):
        relocate_base(folder, base)
    note(f"{folder} now loads its base from {base}.")
