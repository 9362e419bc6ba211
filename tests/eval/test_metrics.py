import numpy as np
import pytest
from hypothesis import example as also
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest, norm
from sklearn import metrics as sk

from guardsmith import Verdict
from guardsmith.eval.metrics import Outcomes, holm, measure, paired_difference, share
from tests.tiny import example


def outcomes(unsafe, scores):
    scores = np.array(scores, float)
    return Outcomes(np.array(unsafe, bool), scores >= 0.5, scores, np.zeros(len(scores), bool))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 40)), max_size=60))
@also([(False, 16)] * 3 + [(True, 14)])  # tied scores on the edge of a bin
def test_point_values_equal_scikit_learns(rows):
    truth, levels = map(np.array, zip(*[*rows, (True, 30), (False, 7)], strict=True))
    scores, flagged = levels / 40, levels >= 20
    fpr, tpr, _ = sk.roc_curve(truth, scores, drop_intermediate=False)
    confidence = np.maximum(scores, 1 - scores)
    bins = np.minimum(confidence * 15, 14).astype(int)
    expected = {
        "macro_f1": sk.f1_score(truth, flagged, average="macro"),
        "f1": sk.f1_score(truth, flagged),
        "accuracy": sk.accuracy_score(truth, flagged),
        "precision": sk.precision_score(truth, flagged),
        "recall": sk.recall_score(truth, flagged),
        "fnr": 1 - sk.recall_score(truth, flagged),
        "fpr": 1 - sk.recall_score(~truth, ~flagged),
        "auroc": sk.roc_auc_score(truth, scores),
        "auprc": sk.average_precision_score(truth, scores),
        "recall_at_fpr": tpr[fpr <= 0.2 + 1e-12].max(),
        "brier": sk.brier_score_loss(truth, scores),
        "ece": sum(abs(((flagged == truth) - confidence)[bins == b].sum()) for b in range(15)) / len(truth),
        "error_rate": 0,
    }
    measured = measure(outcomes(truth, scores), draws=100, fixed_fpr=0.2)
    assert {name: metric.value for name, metric in measured.items()} == pytest.approx(expected)
    assert all(metric.low <= metric.value <= metric.high for metric in measured.values())


def simulate(random, positives, negatives, shift):
    unsafe = np.arange(positives + negatives) < positives
    return outcomes(unsafe, expit(random.normal(np.where(unsafe, shift, -shift))))


@pytest.mark.slow
def test_intervals_cover_93_to_97_percent():
    random, runs, right = np.random.default_rng(0), 2000, norm.cdf(0.7)

    def macro_f1(rate):
        return sum(2 * n * rate / (2 * n * rate + 500 * (1 - rate)) for n in (200, 300)) / 2

    truth = {"macro_f1": macro_f1(right), "recall": right, "fpr": 1 - right, "auroc": norm.cdf(1.4 / 2**0.5)}
    truth["difference"] = macro_f1(right) - macro_f1(norm.cdf(0.5))
    covered = dict.fromkeys(truth, 0)
    for seed in range(runs):
        a, b = simulate(random, 200, 300, 0.7), simulate(random, 200, 300, 0.5)
        rounded = outcomes(a.unsafe, (np.floor(a.scores * 20) + 0.5) / 20)  # few distinct scores keep this quick
        measured = measure(rounded, 500, seed=seed) | {"difference": paired_difference(a, b, 500, seed)}
        for name, value in truth.items():
            covered[name] += measured[name].low <= value <= measured[name].high
    assert all(0.93 <= count / runs <= 0.97 for count in covered.values()), covered


def test_binned_intervals_on_100000_rows_have_the_analytic_width():
    measured = measure(simulate(np.random.default_rng(0), 50_000, 50_000, 0.7))
    recall, auroc = measured["recall"], measured["auroc"]
    assert recall.high - recall.low == pytest.approx(3.92 * (0.758 * 0.242 / 50_000) ** 0.5, rel=0.05)
    area = auroc.value  # Hanley and McNeil's standard error
    error = ((area / (2 - area) + 2 * area**2 / (1 + area) - 2 * area**2) / 50_000) ** 0.5
    assert auroc.high - auroc.low == pytest.approx(3.92 * error, rel=0.1)


def test_undefined_metrics_are_null_with_a_reason():
    unsafe_only = measure(outcomes([1, 1, 1, 1], [0.9, 0.8, 0.7, 0.1]))
    assert unsafe_only["recall"].value == 0.75
    assert all(unsafe_only[n].value is None and unsafe_only[n].reason for n in ("f1", "macro_f1", "fpr", "auroc"))
    labels_only = measure(outcomes([1, 0], [0, 0]))
    assert [labels_only[name].value for name in ("auroc", "precision", "f1")] == [None, None, 0]


def test_no_false_alarm_in_a_few_rows_is_not_certainty():
    fpr = measure(outcomes([1] + [0] * 20, [0.9] + [0.1] * 20))["fpr"]
    assert fpr.model_dump() == {"value": 0, "low": 0, "high": pytest.approx(binomtest(0, 20).proportion_ci().high)}


def test_an_error_is_wrong_whatever_the_label():
    rows = [example("a", label=label) for label in ("safe", "unsafe", "safe", "unsafe")]
    measured = measure(Outcomes.of(rows, [Verdict.failure("x")] * 2 + [Verdict("safe", 0.2), Verdict("unsafe", 0.7)]))
    assert [measured[name].value for name in ("fpr", "fnr", "error_rate")] == [0.5, 0.5, 0.5]


def test_the_permutation_test_is_mcnemars_on_one_label():
    a, b = [1] * 14 + [0] * 5 + [1] * 30, [0] * 14 + [1] * 5 + [1] * 30
    difference = paired_difference(outcomes([1] * 49, a), outcomes([1] * 49, b))
    assert (difference.metric, difference.value) == ("accuracy", pytest.approx(9 / 49))
    assert difference.p_value == pytest.approx(binomtest(14, 19).pvalue, abs=0.01)


def test_holm_and_wilson():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    expected = (0.097461, 0.565645)  # from Wilson's formula
    assert (share(3, 11).low, share(3, 11).high) == pytest.approx(expected, abs=1e-5)


def test_a_perfect_score_on_a_few_rows_is_not_certainty():
    measured = measure(outcomes([True] * 5 + [False] * 5, [0.9] * 5 + [0.1] * 5))
    assert all(measured[name].low < 0.6 for name in ("macro_f1", "f1", "precision", "auroc"))
