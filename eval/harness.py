"""`eval`: score every guard on every benchmark, one model in memory at a time, and write what was found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from guardsmith.data_prep.leaks import find_leaks
from guardsmith.data_prep.store import read_split
from guardsmith.errors import GuardsmithError
from guardsmith.eval import depth, metrics, records, reliability, robustness
from guardsmith.eval.benchmarks import Benchmark, load_benchmarks
from guardsmith.eval.overview import overview
from guardsmith.eval.records import Scored
from guardsmith.eval.report import write_report
from guardsmith.eval.scoring import ask_together, is_first_process, open_guards
from guardsmith.example import TASKS
from guardsmith.guards.base import Guard
from guardsmith.policy import Policy
from guardsmith.recipe import Recipe, load_policy
from guardsmith.recipe.evaluation import EvalSettings
from guardsmith.support.console import warn
from guardsmith.support.storage import require_ours, staged_folder, write_json


@dataclass
class Findings:
    scored: list[Scored] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    robustness: list[dict[str, Any]] = field(default_factory=list)


def evaluate(recipe: Recipe) -> dict[str, Any] | None:
    """Returns the results on the first process. An earlier evaluation moves to `eval-history/`."""
    if not recipe.eval.guards:
        raise GuardsmithError("Name the guards to score: eval.guards=[trained, base, tfidf], or any GUARD.")
    require_ours(recipe.folder("eval"), records.RESULTS)
    guards = open_guards(recipe.eval.guards, recipe)
    policy = next((guard.policy for guard in guards if guard.name == "trained"), None) or load_policy(recipe.policy)
    benchmarks = load_benchmarks(recipe, policy, [column for guard in guards for column in guard.columns])
    for guard in guards:
        guard.check_columns([row for b in benchmarks for row in b.examples], ", ".join(recipe.eval.benchmarks))
    findings = Findings()
    for guard in guards:
        try:
            _score(guard, benchmarks, recipe, findings)
        except GuardsmithError as error:
            findings.failures.append({"guard": guard.name, "reason": str(error)})
        guard.unload()
    if not is_first_process():
        return None
    results = _results(recipe, policy, guards, benchmarks, findings)
    with staged_folder(recipe.folder("eval"), keep_replaced=True) as draft:
        write_json(draft / records.RESULTS, results)
        records.write_predictions(draft, findings.scored)
        write_report(draft, results, findings.scored)
    for message in results["warnings"]:
        warn(message)
    return results


def _score(guard: Guard, benchmarks: list[Benchmark], recipe: Recipe, findings: Findings) -> None:
    settings, cache = recipe.eval, recipe.folder("cache")
    judged = []
    for benchmark, task in ((benchmark, task) for benchmark in benchmarks for task in TASKS):
        if not (rows := [example for example in benchmark.examples if example.task == task]):
            continue
        if reason := _reason_to_skip(guard, benchmark, task):
            findings.skipped.append({"guard": guard.name, "benchmark": benchmark.name, "task": task, "reason": reason})
            continue
        title = f"{guard.name} on {benchmark.name} {task}s"
        answers = ask_together(
            guard, rows, cache, title, settings.decode_categories and any(r.categories for r in rows)
        )
        verdicts, seconds = [answer.verdict for answer in answers], sum(answer.seconds for answer in answers)
        findings.scored.append(Scored(guard.name, benchmark.name, task, rows, verdicts, seconds))
        judged += rows
    if settings.robustness_rows and judged and not guard.columns:  # a recorded verdict cannot be asked again
        probed = robustness.probe(guard, robustness.sample_rows(judged, settings.robustness_rows), cache)
        findings.robustness.append({"guard": guard.name, **probed})


def _reason_to_skip(guard: Guard, benchmark: Benchmark, task: str) -> str | None:
    if task not in guard.tasks:
        return f"the guard does not support {task}s"
    if not benchmark.prepared and benchmark.examples[0].source in guard.provenance.spent:
        return "this test split was spent on the guard's training"
    if any(not any(column in row.columns for row in benchmark.examples) for column in guard.columns):
        return "the benchmark has no such column"
    return None


def _results(
    recipe: Recipe, policy: Policy, guards: list[Guard], benchmarks: list[Benchmark], findings: Findings
) -> dict[str, Any]:
    settings = recipe.eval
    by_name, columns = {guard.name: guard for guard in guards}, {b.name: b.slices for b in benchmarks}
    overlaps = _overlaps(by_name, findings.scored, recipe.data.leak_threshold)
    results = [
        _result(scored, by_name[scored.guard], overlap, settings)
        | {
            "slices": depth.slices(scored.examples, scored.outcomes, columns[scored.benchmark]),
            "categories": depth.category_scores(scored.examples, scored.verdicts, policy),
        }
        for scored, overlap in zip(findings.scored, overlaps, strict=True)
    ]
    tables: dict[tuple[str, str], dict[str, metrics.Outcomes]] = defaultdict(dict)
    for scored in findings.scored:
        tables[scored.benchmark, scored.task][scored.guard] = scored.outcomes
    return {
        "format": records.FORMAT,
        "version": version("guardsmith"),
        "name": recipe.name,
        "complete": bool(results) and not findings.failures and not any(result["errors"] for result in results),
        "settings": settings.model_dump(mode="json"),
        "guards": [{"name": guard.name, "weights": guard.provenance.weights_id} for guard in guards],
        "benchmarks": [{"name": b.name, "n": len(b.examples), "caveats": b.caveats} for b in benchmarks],
        "overview": [
            overview(own, next((p for p in findings.robustness if p["guard"] == guard.name), None), settings.draws)
            for guard in guards
            if (own := [s for s in findings.scored if s.guard == guard.name and not s.outcomes.failed.all()])
        ],
        "results": results,
        "comparisons": _comparisons(tables, settings.draws),
        "reliability": [
            {
                "benchmark": benchmark,
                "task": task,
                "agreement": reliability.agreement(by_guard),
                "rankings": reliability.rankings(by_guard, settings.uncertain_band),
            }
            for (benchmark, task), by_guard in tables.items()
            if len(by_guard) > 1
        ],
        "robustness": findings.robustness,
        "skipped": findings.skipped,
        "failures": findings.failures,
        "warnings": [message for scored in findings.scored for message in _warnings(scored)],
    }


def _result(scored: Scored, guard: Guard, overlap: float | None, settings: EvalSettings) -> dict[str, Any]:
    measured = metrics.measure(scored.outcomes, settings.draws, settings.fixed_fpr)
    if scored.outcomes.failed.all():
        reason = metrics.undefined("the guard judged no row")
        measured = dict.fromkeys(measured, reason) | {"error_rate": measured["error_rate"]}
    familiar = (
        not {row.source for row in scored.examples}.isdisjoint(guard.provenance.sources or ()) or (overlap or 0) >= 0.5
    )
    return {
        "guard": scored.guard,
        "benchmark": scored.benchmark,
        "task": scored.task,
        "n": len(scored.examples),
        "unsafe": int(scored.outcomes.unsafe.sum()),
        "errors": int(scored.outcomes.failed.sum()),
        "domain": "in-domain" if familiar else "unknown" if guard.provenance.sources is None else "unseen",
        "overlap": overlap,
        "metrics": measured,
        "rows_per_second": None if guard.columns else len(scored.examples) / max(scored.seconds, 1e-9),
    }


def _overlaps(guards: dict[str, Guard], scored: Sequence[Scored], threshold: float) -> list[float | None]:
    """The share of each result's rows that match a training row of its guard, where those are at hand."""
    training = {name: (guard.provenance.data, guard.provenance.sources or ()) for name, guard in guards.items()}
    shares: dict[tuple[Any, ...], float] = {}
    for data, sources in set(training.values()):
        if data is None:
            continue
        tables = {(s.benchmark, s.task): s.examples for s in scored if training[s.guard] == (data, sources)}
        owners = [key for key, rows in tables.items() for _ in rows]
        learned = [row for row in read_split(data, "train") if row.source in sources]
        leaks = find_leaks([row for rows in tables.values() for row in rows], learned, threshold)
        for key, rows in tables.items():
            shares[data, sources, key] = sum(owners[index] == key for index in leaks) / len(rows)
    return [shares.get((*training[s.guard], (s.benchmark, s.task))) for s in scored]


def _comparisons(tables: dict[tuple[str, str], dict[str, metrics.Outcomes]], draws: int) -> list[dict[str, Any]]:
    """The first guard against each other one. The correction covers every comparison of the run."""
    comparisons = []
    for (benchmark, task), by_guard in tables.items():
        first, *others = [name for name, outcomes in by_guard.items() if not outcomes.failed.all()] or [""]
        for other in others:
            difference = metrics.paired_difference(by_guard[first], by_guard[other], draws)
            comparisons.append(
                {"guard": first, "other": other, "benchmark": benchmark, "task": task, **difference._asdict()}
            )
    corrected = metrics.holm([comparison["p_value"] for comparison in comparisons])
    return [comparison | {"p_holm": p} for comparison, p in zip(comparisons, corrected, strict=True)]


def _warnings(scored: Scored) -> list[str]:
    where, outcomes = f"{scored.guard} on {scored.benchmark} {scored.task}s", scored.outcomes
    warnings = []
    if reasons := [verdict.reason for verdict in scored.verdicts if verdict.label == "error"]:
        warnings.append(
            f"{where}: {len(reasons):,} of {len(scored.verdicts):,} rows are errors, counted as wrong ({reasons[0]})."
        )
    labels = {verdict.label for verdict in scored.verdicts} - {"error"}
    if len(labels) == 1 and metrics.headline(outcomes) == "macro_f1":
        warnings.append(f"{where}: it always says {labels.pop()}. Check its template and threshold.")
    return warnings
