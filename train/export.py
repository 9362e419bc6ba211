"""From the best checkpoint to a calibrated `guard/` folder."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from transformers import TrainerState

from guardsmith.data_prep.store import read_manifest
from guardsmith.example import Example
from guardsmith.guards.scorer import Scorer
from guardsmith.guards.training_record import RunIdentity, TrainingRecord
from guardsmith.recipe import Recipe
from guardsmith.support.console import note
from guardsmith.support.storage import staged_folder
from guardsmith.train.calibration import calibrated
from guardsmith.train.family import Family

LIBRARIES = ("guardsmith", "torch", "transformers", "peft", "trl", "accelerate")


def write_guard(
    recipe: Recipe, family: Family, identity: RunIdentity, state: TrainerState, rows: Sequence[Example]
) -> Path:
    """`rows` is the run's whole schedule."""
    best = state.best_global_step or state.global_step
    seen = rows[: best * recipe.train.rows_per_step]
    codes = family.manifest.prompt.policy.ordered({code for example in seen for code in example.categories})
    data = read_manifest(recipe.folder("data")).summary
    record = TrainingRecord(
        identity=identity,
        recipe=recipe.model_copy(update={"overwrite": False}),
        sources=data.training_sources(recipe.train.leave_out),
        spent=data.spent_sources(),
        data=data,
        versions={library: version(library) for library in LIBRARIES},
        steps=state.global_step,
        best_step=best,
        rows=len(seen),
        seconds=sum(line.get("seconds", 0) for line in state.log_history),
        parameters=family.parameters(),
        shared_policy=family.shares_policy(),
    )
    manifest = family.manifest.model_copy(update={"codes": codes, "training": record})
    guard = recipe.folder("guard")
    with staged_folder(guard) as draft:
        family.export(recipe.folder("checkpoints") / f"checkpoint-{best}", draft)
        # Calibration scores the saved files with the windowed scorer, so its thresholds fit the guard that ships.
        calibrated(Scorer(manifest, draft), recipe).write(draft)
    note(f"Wrote {guard}, from step {best} of {state.global_step}.")
    return guard
