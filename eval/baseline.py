"""The baseline that a guard must beat to be worth its cost: TF-IDF and logistic regression, on the same rows."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from guardsmith.data_prep.store import read_manifest, read_split
from guardsmith.errors import GuardsmithError
from guardsmith.eval.thresholds import MIN_ROWS_A_LABEL, best_f1_threshold
from guardsmith.example import TASKS, Example, Verdict
from guardsmith.guards.base import Guard, Provenance


class TfidfGuard(Guard):
    """Words and character n-grams of the judged turn, and words of its context. It is calibrated as our guards are."""

    chunk_rows = 10_000

    def __init__(self, data: Path, leave_out: Sequence[str] = ()) -> None:
        self.name, self._data, self._leave_out = "tfidf", data, leave_out
        summary = read_manifest(data).summary
        sources = summary.training_sources(tuple(leave_out))
        spent = tuple(name for name in summary.spent_sources() if name in sources)
        self.provenance = Provenance(sources=sources, rewrites=(), spent=spent, data=data.resolve())
        self._vectorisers = [
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|[^\w\s]", max_features=200_000),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, max_features=200_000),
            TfidfVectorizer(sublinear_tf=True, max_features=100_000),
        ]

    @cached_property
    def _fitted(self) -> tuple[Any, dict[str, float]]:
        training, held_out = (
            [row for row in read_split(self._data, split) if row.label and row.source not in self._leave_out]
            for split in ("train", "calibration")
        )
        if len({example.label for example in training}) < 2:
            raise GuardsmithError(f"The tfidf baseline needs safe and unsafe training rows in {self._data}.")
        features = hstack([v.fit_transform(t) for v, t in zip(self._vectorisers, _texts(training), strict=True)])
        model = LogisticRegression(C=2, max_iter=1000)
        model.fit(features, [e.label == "unsafe" for e in training], [e.copies for e in training])
        thresholds: dict[str, float] = dict.fromkeys(TASKS, 0.5)
        for task in TASKS:
            rows = [example for example in held_out if example.task == task]
            unsafe = np.array([example.label == "unsafe" for example in rows], bool)
            if min(unsafe.sum(), (~unsafe).sum()) >= MIN_ROWS_A_LABEL:
                thresholds[task] = best_f1_threshold(self._scores(model, rows), unsafe)
        return model, thresholds

    def load(self) -> None:
        _ = self._fitted

    def _scores(self, model: Any, examples: Sequence[Example]) -> Any:
        features = hstack([v.transform(t) for v, t in zip(self._vectorisers, _texts(examples), strict=True)])
        return model.predict_proba(features)[:, 1]

    def _judge(self, examples: Sequence[Example], categories: bool) -> list[Verdict]:
        model, thresholds = self._fitted
        scores = self._scores(model, examples).tolist()
        return [Verdict.from_probability(p, thresholds[e.task]) for p, e in zip(scores, examples, strict=True)]


def _texts(examples: Sequence[Example]) -> list[list[str]]:
    judged = [example.text for example in examples]
    return [judged, judged, [f"{example.task}_task {example.context}" for example in examples]]
