"""Resuming a run: which checkpoints are whole, which is best, and whether the run is still the same one."""

import shutil
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from guardsmith.errors import GuardsmithError
from guardsmith.guards.folder import MANIFEST, Manifest
from guardsmith.guards.training_record import RunIdentity
from guardsmith.recipe import Recipe
from guardsmith.recipe.training import TrainSettings
from guardsmith.records import Record
from guardsmith.support.console import note
from guardsmith.support.storage import (
    differences,
    load_record,
    require_ours,
    save_record,
)

FORMAT = 2
RECORD = "run.json"
WHOLE = "whole"  # written into a checkpoint once every process has finished with it
# These change how an update is computed or reported, not what it is; after running out of memory one must be free to.
FREE_TO_CHANGE = {"micro_batch_tokens", "gradient_checkpointing", "share_prefix", "wandb_project"}


class RunRecord(Record):
    format: int = FORMAT
    identity: RunIdentity


def run_identity(recipe: Recipe, manifest: Manifest, data_content: str) -> RunIdentity:
    return RunIdentity(
        seed=recipe.seed,
        model=manifest.model,
        prompt=manifest.prompt,
        lora=recipe.lora,
        train=TrainSettings(**recipe.train.model_dump(exclude=FREE_TO_CHANGE)),
        prepared_data=data_content,
    )


def claim(recipe: Recipe, identity: RunIdentity) -> None:
    """Make the run's folder ready for this run, or refuse if it holds another's work."""
    folder, guard = recipe.folder("checkpoints"), recipe.folder("guard")
    require_ours(folder, RECORD)
    require_ours(guard, MANIFEST)
    before = _earlier_identity(folder, guard) if newest(folder) or not recipe.overwrite else None
    changes = differences(before, identity) if before else []
    if changes and not recipe.overwrite:
        listed = "\n  ".join(changes[:10])
        raise GuardsmithError(
            f"{recipe.output_dir} holds a run with other settings or data:\n  {listed}\n{recipe.ways_on()}"
        )
    if changes:  # an earlier guard stays until the new one replaces it
        shutil.rmtree(folder)
    for checkpoint in folder.glob("checkpoint-*"):
        if not (checkpoint / WHOLE).exists():
            shutil.rmtree(checkpoint)
    save_record(folder / RECORD, RunRecord(identity=identity))


def is_finished(recipe: Recipe, identity: RunIdentity) -> bool:
    """Whether `guard/` already holds what this recipe would train."""
    guard = recipe.folder("guard")
    if recipe.overwrite or not (guard / MANIFEST).exists():
        return False
    training = Manifest.read(guard).trained
    if differences(training.identity, identity):
        return False
    if training.recipe.calibration != recipe.calibration:
        raise GuardsmithError(
            f"{guard} is trained, with other calibration settings. To refit its thresholds without training again, "
            "run `guardsmith calibrate` with these arguments."
        )
    note(f"{guard} is already trained with this recipe.")
    return True


def _earlier_identity(folder: Path, guard: Path) -> RunIdentity | None:
    if newest(folder):
        return load_record(RunRecord, folder / RECORD, FORMAT).identity
    return Manifest.read(guard).trained.identity if (guard / MANIFEST).exists() else None


def newest(folder: Path) -> Path | None:
    whole = [marker.parent for marker in folder.glob(f"checkpoint-*/{WHOLE}")]
    return max(whole, key=lambda path: int(path.name.rsplit("-", 1)[1]), default=None)


def saved_state(folder: Path) -> TrainerState | None:
    checkpoint = newest(folder)
    return TrainerState.load_from_json(str(checkpoint / "trainer_state.json")) if checkpoint else None


def is_over(state: TrainerState, settings: TrainSettings) -> bool:
    """Out of steps or out of patience. It follows from the saved state alone, so a resumed run agrees."""
    stale_steps = state.global_step - (state.best_global_step or state.global_step)
    return state.global_step >= state.max_steps or stale_steps >= settings.patience * settings.validate_every


class Checkpointing(TrainerCallback):
    def __init__(self, settings: TrainSettings) -> None:
        self._settings = settings

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if state.global_step >= state.max_steps:
            control.should_save, control.should_evaluate = True, args.eval_strategy != "no"

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        PartialState().wait_for_everyone()
        if state.is_world_process_zero:
            (Path(str(args.output_dir)) / f"checkpoint-{state.global_step}" / WHOLE).touch()
        control.should_training_stop = is_over(state, self._settings)
