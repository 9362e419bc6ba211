"""A temperature and a threshold for each task, fitted on the calibration split."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from guardsmith.data_prep.store import read_manifest
from guardsmith.errors import GuardsmithError
from guardsmith.eval.metrics import Flags, Floats
from guardsmith.eval.thresholds import MIN_ROWS_A_LABEL, best_f1_threshold, fpr_threshold
from guardsmith.example import TASKS, Example, Task
from guardsmith.guards.folder import Calibration, Manifest
from guardsmith.guards.scorer import Scorer
from guardsmith.recipe import Recipe
from guardsmith.support.console import chunks, warn
from guardsmith.train.rows import even_sample, rows_of


def calibrated(guard: Scorer, recipe: Recipe) -> Manifest:
    """The guard's manifest, with the calibration that the recipe asks for."""
    examples = even_sample(rows_of(recipe, "calibration"), recipe.calibration.rows, recipe.seed)
    margins = [reading.margin for chunk in chunks(examples, 128, "Calibrating") for reading in guard.read(chunk)]
    calibration = calibrate(examples, margins, recipe.calibration.target_fpr)
    return guard.manifest.model_copy(update={"calibration": calibration})


def recalibrate(recipe: Recipe) -> Manifest:
    """Refit a trained guard's thresholds with the recipe's calibration settings."""
    folder, data = recipe.folder("guard"), recipe.folder("data")
    manifest = Manifest.read(folder)
    training = manifest.trained
    if training.identity.prepared_data != read_manifest(data).content:
        raise GuardsmithError(f"{folder} was trained on other data than {data} now holds. Train again.")
    trained_with = training.recipe.model_copy(update={"calibration": recipe.calibration})
    manifest = manifest.model_copy(update={"training": training.model_copy(update={"recipe": trained_with})})
    manifest = calibrated(Scorer(manifest, folder), recipe)
    manifest.write(folder)
    return manifest


def calibrate(
    examples: Sequence[Example], margins: Sequence[float], target_fpr: float | None
) -> dict[Task, Calibration]:
    values, unsafe = np.array(margins, float), np.array([example.label == "unsafe" for example in examples], bool)
    if broken := int((~np.isfinite(values)).sum()):
        warn(f"{broken} calibration rows have no finite score and are left out.")
    fitted = {}
    for task in TASKS:
        rows = np.array([example.task == task for example in examples], bool) & np.isfinite(values)
        fitted[task] = _fit(task, values[rows], unsafe[rows], target_fpr)
    return fitted


def safe_rows_needed(fpr: float) -> int:
    """With fewer safe rows, even no false alarm at all cannot bound the rate at `fpr` with 95% confidence."""
    return math.ceil(math.log(0.05) / math.log(1 - fpr))


def _fit(task: Task, margins: Floats, unsafe: Flags, target_fpr: float | None) -> Calibration:
    safe_rows, unsafe_rows = int((~unsafe).sum()), int(unsafe.sum())
    if min(safe_rows, unsafe_rows) < MIN_ROWS_A_LABEL and not (target_fpr and safe_rows >= MIN_ROWS_A_LABEL):
        warn(
            f"{task.capitalize()}s keep the threshold 0.5: the calibration split has {safe_rows} safe and "
            f"{unsafe_rows} unsafe ones, and {MIN_ROWS_A_LABEL} of each are needed. Add rows or raise "
            "data.splits.calibration."
        )
        return Calibration()
    temperature = fit_temperature(margins, unsafe) if unsafe_rows >= MIN_ROWS_A_LABEL else 1.0
    scores = np.array([Calibration(temperature=temperature).probability(margin) for margin in margins])
    if target_fpr is None:
        threshold, rule = best_f1_threshold(scores, unsafe), "best macro-F1"
    else:
        threshold, rule = fpr_threshold(scores[~unsafe], target_fpr), f"false-positive rate of at most {target_fpr:g}"
        if safe_rows < (needed := safe_rows_needed(target_fpr)):
            warn(
                f"{safe_rows} safe {task}s cannot support a false-positive rate of {target_fpr:g}: it takes at least "
                f"{needed}. Add rows, or raise data.splits.calibration and calibration.rows."
            )
    return Calibration(temperature=temperature, threshold=threshold, rule=rule, rows=len(margins))


def fit_temperature(margins: Floats, unsafe: Flags) -> float:
    # Platt's softened targets keep the temperature from collapsing when the rows are separable.
    targets = np.where(unsafe, (unsafe.sum() + 1) / (unsafe.sum() + 2), 1 / ((~unsafe).sum() + 2))

    def loss(log_temperature: float) -> float:
        scaled = margins / math.exp(log_temperature)
        return float(np.mean(np.logaddexp(0, scaled) - targets * scaled))

    return math.exp(minimize_scalar(loss, bounds=(math.log(0.05), math.log(50)), method="bounded").x)
