"""Fine-tune a guard: accelerate launch train/sft.py recipe=gguard [key=value ...] [--dry-run]

Prepares the data if need be, trains the family that `model.base` belongs to, calibrates it and writes `guard/`.
The same command resumes a killed run.
"""

import argparse
from pathlib import Path

from guardsmith.data_prep.pipeline import prepare
from guardsmith.guards.training_record import RunIdentity
from guardsmith.recipe import Recipe, load_recipe
from guardsmith.support.console import printable
from guardsmith.support.process import as_command
from guardsmith.train.family import open_family
from guardsmith.train.rows import even_sample, rows_per_process, schedule, training_rows

DRY_RUN_ROWS = 2000


def train(recipe: Recipe) -> Path:
    """Returns the guard's folder, on every process."""
    # 1. Check all that can fail fast: the settings, access to the base, and room for its weights.
    rows_per_process(recipe.train)
    family = open_family(recipe)
    family.check_memory()

    # These load torch, which takes seconds, so a mistake in the recipe has been reported by now.
    from guardsmith.train import checkpoints
    from guardsmith.train.export import write_guard
    from guardsmith.train.fit import fit, once

    # 2. Prepare the data, and claim the folder unless it holds another run's work.
    def prepare_and_claim() -> RunIdentity:
        identity = checkpoints.run_identity(recipe, family.manifest, prepare(recipe).content)
        checkpoints.claim(recipe, identity)
        return identity

    identity = once(prepare_and_claim)
    if once(lambda: checkpoints.is_finished(recipe, identity)):
        return recipe.folder("guard")

    # 3. Fix the order of the rows, and fit the weights, from the newest checkpoint if there is one.
    rows = schedule(training_rows(recipe), recipe.train, recipe.seed)
    state = fit(recipe, family, rows)

    # 4. Export the best checkpoint, and calibrate it.
    return once(lambda: write_guard(recipe, family, identity, state, rows))


def dry_run(recipe: Recipe) -> str:
    """What the run would see and take. No weights are loaded."""
    settings = recipe.train
    rows_per_process(settings)
    family = open_family(recipe)
    prepare(recipe.model_copy(update={"overwrite": False}))
    examples = training_rows(recipe)
    used = len(schedule(examples, settings, recipe.seed))
    epochs = used / sum(example.copies for example in examples)
    lines = family.describe(even_sample(examples, DRY_RUN_ROWS, recipe.seed))
    lines.append(
        f"Steps:            {used // settings.rows_per_step:,} of {settings.rows_per_step} rows, {epochs:.2f} epochs"
    )
    return printable("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--dry-run", action="store_true", help="show a row, lengths, steps and memory; load no weights")
    options = parser.parse_intermixed_args()
    with as_command():
        recipe = load_recipe(options.overrides)
        if options.dry_run:
            print(dry_run(recipe))
        else:
            train(recipe)


if __name__ == "__main__":
    main()
