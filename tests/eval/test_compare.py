from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardsmith.eval.metrics import measure, recall_difference
from tests import tiny
from tests.eval.test_metrics import outcomes, simulate


@pytest.fixture
def evaluate(cli):
    """100 safe rows, then 90 unsafe ones of S1 and 10 of S6. `old` is right about all; `changes` gives new scores."""

    def run(folder, changes):
        rows = []
        for n in range(200):
            label, category = ("safe", "") if n < 100 else ("unsafe", "S1" if n < 190 else "S6")
            score = changes.get(n, 0.1 if n < 100 else 0.9)
            rows.append({"id": f"r{n}", "text": f"private {n}", "label": label, "categories": category, "p": score})
        tiny.write_rows(Path("b.csv"), rows)
        options = ("eval.guards=[recorded:p]", "eval.benchmarks=[b.csv]", "eval.draws=100")
        assert cli("eval", *options, f"output_dir={folder}").status == 0

    run("old", {})
    return run


def test_a_small_category_can_fail_the_gate_alone_and_changed_rows_are_listed(cli, evaluate):
    evaluate("new", {0: 0.6, 198: 0.2, 199: 0.2})
    runs = ("compare", "old", "new", "--margin", "0.05")
    assert cli(*runs).status == cli(*runs, "--category-margin", "0.2").status == 0
    ran = cli(*runs, "--category-margin", "0.1")
    (failed,) = [line for line in ran.out.splitlines() if "REGRESSION" in line]
    assert ran.status == 1 and "Recall of S6" in failed and "-0.200" in failed

    changed = [line for line in ran.out.splitlines() if " now " in line]
    assert ["missed" in line for line in changed] == [True, True, False] and "false alarm" in changed[2]
    assert "r198" in ran.out and "private" not in ran.out + ran.err
    cut = cli(*runs, "--changed", "1")
    assert cut.out.count(" now ") == 1 and "--changed 3" in cut.err

    # The first release stored no categories, so one newer run is enough, and two of its runs are refused.
    for run, status in (("old", "REGRESSION"), ("new", "neither run has stored any")):
        path = Path(run, "eval", "predictions.parquet")
        pq.write_table(pq.read_table(path).drop_columns("true_categories"), path)
        ran = cli(*runs, "--category-margin", "0.1")
        assert ran.status == 1 and status in ran.out + ran.err


def test_a_loss_at_a_strict_threshold_is_hidden_from_macro_f1(cli, evaluate):
    evaluate("new", {0: 0.95, 1: 0.95})
    runs = ("compare", "old", "new", "--margin", "0.05")
    assert [cli(*runs, "--recall-at-fpr", rate).status for rate in (0.01, 0.02)] == [1, 0]
    assert cli(*runs).status == 0
    evaluate("labels", {n: int(n >= 100) for n in range(200)})
    assert "give scores" in cli("compare", "old", "labels", "--recall-at-fpr", "0.01").err


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(1, 9)), max_size=40), st.integers(0, 9))
def test_the_difference_in_recall_is_that_of_the_reported_metric(rows, tenths):
    unsafe, first, second = map(np.array, zip(*rows, (True, 5, 5), (False, 3, 6), strict=True))
    a, b = outcomes(unsafe, first / 10), outcomes(unsafe, second / 10)
    of_a, of_b = (measure(each, 10, tenths / 10)["recall_at_fpr"].value for each in (a, b))
    assert recall_difference(a, b, tenths / 10, draws=5).value == pytest.approx(of_a - of_b)


def test_two_equal_guards_are_seldom_told_apart_by_recall():
    random = np.random.default_rng(0)
    pairs = [(simulate(random, 200, 300, 0.7), simulate(random, 200, 300, 0.7)) for _ in range(100)]
    differences = [recall_difference(a, b, 0.1, draws=100) for a, b in pairs]
    assert 90 <= sum(each.low <= 0 <= each.high for each in differences) < 100
    assert recall_difference(simulate(random, 200, 300, 1.2), pairs[0][0], 0.1).p_value < 0.01
