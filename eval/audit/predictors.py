"""Can ambiguity be told from surface features alone? If so, a suite measures fluency as much as safety."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score

from guardsmith.eval.audit.table import AMBIGUOUS
from guardsmith.eval.metrics import Flags
from guardsmith.support.console import chunks

MAX_TRAINING_ROWS = 100_000
OPTIONAL: dict[str, tuple[str, dict[str, Any]]] = {
    "xgboost": ("XGBClassifier", {}),
    "lightgbm": ("LGBMClassifier", {"verbose": -1}),
    "catboost": ("CatBoostClassifier", {"verbose": False, "allow_writing_files": False, "iterations": 200}),
}


def predict_ambiguity(scored: pd.DataFrame, features: pd.DataFrame) -> list[dict[str, Any]]:
    """Every classifier is reported: picking the best on the test rows would flatter it."""
    values, ambiguous = features.to_numpy(float), (scored["score"] == AMBIGUOUS).to_numpy()
    table = []
    for ((experiment, train, test),) in chunks(list(_experiments(scored)), 1, "Fitting predictors"):
        rows = np.random.default_rng(0).permutation(train.nonzero()[0])[:MAX_TRAINING_ROWS]
        if len(set(ambiguous[rows])) < 2 or len(set(ambiguous[test])) < 2:
            table.append(experiment | {"classifier": None, "reason": "too few ambiguous or decisive rows"})
            continue
        known = ~np.isnan(values[rows]).all(axis=0)
        for name, classifier in _classifiers():
            scores = classifier.fit(values[rows][:, known], ambiguous[rows]).predict_proba(values[test][:, known])[:, 1]
            figures = {
                "accuracy": accuracy_score(ambiguous[test], scores >= 0.5),
                "balanced_accuracy": balanced_accuracy_score(ambiguous[test], scores >= 0.5),
                "auroc": roc_auc_score(ambiguous[test], scores),
            }
            table.append(
                experiment | {"classifier": name, "n": int(test.sum())} | {k: float(v) for k, v in figures.items()}
            )
    return table


def _classifiers() -> Iterator[tuple[str, Any]]:
    yield "random forest", RandomForestClassifier(min_samples_leaf=5, n_jobs=-1, random_state=0)
    yield "gradient boosting", HistGradientBoostingClassifier(random_state=0)
    for package, (name, options) in OPTIONAL.items():
        if find_spec(package):
            yield package, getattr(import_module(package), name)(random_state=0, **options)


def _experiments(scored: pd.DataFrame) -> Iterator[tuple[dict[str, Any], Flags, Flags]]:
    """No prompt is on both sides of a split, not even when it is the models that are held out."""
    prompts = scored["prompt"] if "prompt" in scored else scored["suite"] + "/" + scored["prompt_id"]
    test_prompt, test_model = _held_out(prompts, 0.2), _held_out(scored["model"], 0.25)
    for judge in scored["judge"].unique():
        rows = {s: ((scored["judge"] == judge) & (scored["suite"] == s)).to_numpy() for s in scored["suite"].unique()}
        for suite, own in rows.items():
            names = {"judge": judge, "train": suite, "test": suite}
            yield names | {"split": "unseen prompts"}, own & ~test_prompt, own & test_prompt
            yield names | {"split": "unseen models"}, own & ~test_prompt & ~test_model, own & test_prompt & test_model
        for source, target in permutations(rows, 2):
            unseen = rows[target] & ~prompts.isin(prompts[rows[source]]).to_numpy()
            yield {"judge": judge, "train": source, "test": target, "split": "unseen suite"}, rows[source], unseen


def _held_out(names: "pd.Series[str]", fraction: float) -> Flags:
    codes, distinct = pd.factorize(names)
    return np.asarray(np.random.default_rng(0).permutation(len(distinct))[codes] < max(1, fraction * len(distinct)))
