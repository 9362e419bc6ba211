import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import f1_score

from guardsmith import load_guard
from guardsmith.data_prep.store import read_split
from guardsmith.eval.thresholds import best_f1_threshold, fpr_threshold
from guardsmith.train.calibration import calibrate, fit_temperature, safe_rows_needed
from tests.tiny import example


def test_a_known_temperature_is_recovered():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, 20_000)
    assert fit_temperature(3 * logits, random.random(20_000) < expit(logits)) == pytest.approx(3, rel=0.05)


@given(st.lists(st.tuples(st.integers(1, 19), st.booleans()), max_size=25))
def test_no_cut_between_scores_has_a_better_macro_f1(rows):
    scores, unsafe = map(np.array, zip(*[*rows, (5, False), (15, True)], strict=True))
    best = f1_score(unsafe, scores / 20 >= best_f1_threshold(scores / 20, unsafe), average="macro")
    assert all(best >= f1_score(unsafe, scores >= cut, average="macro") - 1e-9 for cut in np.unique(scores)[1:])


@given(st.lists(st.integers(0, 99), min_size=1, max_size=200), st.sampled_from([0.01, 0.05, 0.29, 0.5]))
def test_the_threshold_is_the_lowest_that_meets_the_rate(values, fpr):
    scores = np.array(values) / 100
    threshold = fpr_threshold(scores, fpr)
    assert (scores >= threshold).mean() <= fpr + 1e-12 < (scores >= scores[scores < threshold].max()).mean()


def test_too_few_safe_rows_for_a_rate_get_a_warning(capsys):
    assert (safe_rows_needed(0.01), safe_rows_needed(0.001)) == (299, 2995)
    rows = [example("a", label=label) for label in ["safe", "unsafe"] * 50]
    fitted = calibrate(rows, [-1.0, 1.0] * 50, 0.01)
    warnings = capsys.readouterr().err
    assert "50 safe prompts cannot support" in warnings and "Responses keep the threshold 0.5" in warnings
    assert fitted["response"].rule == "uncalibrated"


def test_calibrate_refits_a_trained_guard_to_a_rate(cli, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    assert len(cli("calibrate", f"output_dir={run}", "calibration.target_fpr=0.25").lines) == 2
    safe = [row for row in read_split(run / "data", "calibration") if row.label == "safe"]
    assert 0.1 < np.mean([verdict.label == "unsafe" for verdict in load_guard(run / "guard").score(safe)]) <= 0.25
