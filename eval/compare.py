"""`compare`: gate a new checkpoint against an old one, row by row."""

from collections import defaultdict
from pathlib import Path

from guardsmith.errors import GuardsmithError, suggest
from guardsmith.eval.metrics import Outcomes, holm, paired_difference
from guardsmith.eval.predictions import Prediction, read_predictions
from guardsmith.eval.records import Difference, Evaluation, find_evaluation
from guardsmith.eval.tables import TITLES, Rows, interval
from guardsmith.example import Example, Task, Verdict

Tables = dict[tuple[str, Task], list[Prediction]]


class Check(Difference):
    """New minus old, on the prompts or the responses of one benchmark."""

    benchmark: str
    task: Task
    n: int
    regression: bool
    p_holm: float = 1


def compare(old: Path, new: Path, margin: float, strict: bool, guard: str | None = None) -> list[Check]:
    """New minus old on each of the old run's tables. With `strict`, the whole interval must clear the margin."""
    before, after = _predictions(old, guard), _predictions(new, guard)
    by_rows = {_rows(rows): rows for rows in after.values()}  # a file may have moved, so tables pair by content
    checks = []
    for (benchmark, task), rows in before.items():
        if _rows(rows) not in by_rows:
            raise GuardsmithError(
                f"{new} was not scored on the same {task}s of {benchmark} as {old}. Evaluate both alike."
            )
        difference = paired_difference(_outcomes(by_rows[_rows(rows)]), _outcomes(rows))
        regressed = (difference.low if strict else difference.value) < -margin - 1e-12
        checks.append(Check(benchmark=benchmark, task=task, n=len(rows), regression=regressed, **dict(difference)))
    corrected = holm([check.p_value for check in checks])
    return [check.model_copy(update={"p_holm": p}) for check, p in zip(checks, corrected, strict=True)]


def table(checks: list[Check]) -> Rows:
    rows = [["Benchmark", "Task", "Rows", "Metric", "New minus old [95%]", "p (Holm)", "Gate"]]
    for check in checks:
        figures = [TITLES[check.metric], interval(check, "+.3f"), f"{check.p_holm:.4f}"]
        rows.append([check.benchmark, check.task, f"{check.n:,}", *figures, "REGRESSION" if check.regression else "ok"])
    return rows


def _predictions(run: Path, guard: str | None) -> Tables:
    folder = find_evaluation(run)
    evaluation = Evaluation.read(folder)
    names = [entry.name for entry in evaluation.guards]
    guard = guard or ("trained" if "trained" in names else names[0])
    if guard not in names:
        raise GuardsmithError(f"{run} has no results for the guard {guard!r}. {suggest(guard, names)}")
    if not evaluation.complete:
        raise GuardsmithError(f"{run} is incomplete: a guard failed or left rows unjudged. Run its evaluation again.")
    tables: Tables = defaultdict(list)
    rows = read_predictions(folder, guard)
    for row in sorted(rows, key=lambda row: (row.benchmark, row.task, row.content, row.truth)):
        tables[row.benchmark, row.task].append(row)
    if not tables:
        raise GuardsmithError(f"{run} is incomplete: {guard} was scored on nothing.")
    return tables


def _rows(rows: list[Prediction]) -> tuple[tuple[str, str | None], ...]:
    return tuple((row.content, row.truth) for row in rows)


def _outcomes(rows: list[Prediction]) -> Outcomes:
    examples = [Example(row.id, (), row.truth) for row in rows]
    return Outcomes.of(examples, [Verdict(row.label, row.p_unsafe) for row in rows])
