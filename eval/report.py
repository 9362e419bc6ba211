"""An evaluation as one HTML page, as tables, and as a queue of rows for a person to review."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from guardsmith.eval import depth, tables
from guardsmith.eval.metrics import confidence_bin, headline
from guardsmith.eval.predictions import Scored
from guardsmith.eval.records import Evaluation, Result
from guardsmith.support import pages
from guardsmith.support.storage import write_csv, write_text

MISTAKES = 10  # for each guard and table
REVIEW_ROWS = 50


def write_report(folder: Path, evaluation: Evaluation, scored: Sequence[Scored]) -> None:
    write_text(folder / "results.md", _markdown(evaluation))
    write_text(folder / "results.tex", tables.latex(tables.leaderboard(evaluation), evaluation.notes()))
    _write_figures(folder / "results.csv", evaluation)
    header = ("guard", "benchmark", "id", "truth", "verdict", "p_unsafe", "context", "text")
    write_csv(folder / "review.csv", header, (row for each in scored for row in _uncertain_rows(each)))

    colours = dict(zip((guard.name for guard in evaluation.guards), cycle(pages.COLOURS)))
    grouped = defaultdict(list)
    for each, result in zip(scored, evaluation.results, strict=True):
        grouped[each.benchmark, each.task].append((each, result))
    sections = [_section(entries, colours) for entries in grouped.values()]
    page = pages.render(Path(__file__).with_name("report.html.jinja"), run=evaluation, sections=sections, tables=tables)
    write_text(folder / "report.html", page)


def _markdown(evaluation: Evaluation) -> str:
    parts = []
    for rows in (tables.leaderboard(evaluation), tables.comparisons(evaluation), tables.side_by_side(evaluation)):
        if len(rows) > 1:
            parts.append(tables.markdown(rows))
    parts += [f"{tables.markdown_text(note)}\n" for note in evaluation.notes()]
    return "\n".join(parts)


def _write_figures(path: Path, evaluation: Evaluation) -> None:
    rows = []
    for result in evaluation.results:
        where = (result.guard, result.benchmark, result.task, result.n, result.domain)
        for name, metric in result.metrics.items():
            rows.append((*where, name, metric.value, metric.low, metric.high, metric.reason))
    write_csv(path, ("guard", "benchmark", "task", "n", "domain", "metric", "value", "low", "high", "reason"), rows)


def _uncertain_rows(scored: Scored) -> list[tuple[Any, ...]]:
    """Errors first, then the rows nearest the guard's threshold."""
    outcomes = scored.outcomes
    distance = np.where(outcomes.failed, -1, np.abs(outcomes.scores - depth.threshold_of(outcomes)))
    nearest = [
        row for row in np.argsort(distance, kind="stable")[:REVIEW_ROWS] if outcomes.has_scores or distance[row] < 0
    ]
    pairs = ((scored.examples[row], scored.verdicts[row]) for row in nearest)
    return [(scored.guard, scored.benchmark, e.id, e.label, v.label, v.p_unsafe, e.context, e.text) for e, v in pairs]


def _section(entries: list[tuple[Scored, Result]], colours: dict[str, str]) -> dict[str, Any]:
    entries = sorted(entries, key=lambda entry: -tables.rank_value(entry[1]))
    scored, results = [each for each, _ in entries], [result for _, result in entries]
    name = headline(scored[0].outcomes)
    plots = [_interval_plot(results, name, colours)]
    if name == "macro_f1" and (graded := [each for each in scored if each.outcomes.has_scores]):
        plots += [_precision_recall_plot(graded, colours), _reliability_plot(graded, colours)]
    mistakes = {
        each.guard: [
            (each.examples[row], each.verdicts[row]) for row in depth.confident_mistakes(each.outcomes, MISTAKES)
        ]
        for each in scored
    }
    return {
        "benchmark": scored[0].benchmark,
        "task": scored[0].task,
        "results": results,
        "plots": plots,
        "mistakes": mistakes,
    }


def _interval_plot(results: list[Result], name: str, colours: dict[str, str]) -> tuple[str, str]:
    title = f"{tables.TITLES[name]} with 95% intervals"
    figure, axes = pages.new_plot(3.9, 3, xlabel=title, xlim=(0, 1.02), ylim=(len(results) - 0.5, -0.5))
    for place, result in enumerate(results):
        metric = result.metrics[name]
        if metric.value is not None:
            axes.plot([metric.low, metric.high], [place, place], color=colours[result.guard])
            axes.plot(metric.value, place, "o", color=colours[result.guard])
    axes.set_yticks(range(len(results)), [pages.plot_text(result.guard, 24) for result in results])
    return title, pages.inline(figure)


def _precision_recall_plot(scored: list[Scored], colours: dict[str, str]) -> tuple[str, str]:
    figure, axes = pages.new_plot(3.9, 3, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    for each in scored:
        precision, recall, _ = precision_recall_curve(each.outcomes.unsafe, each.outcomes.scores)
        step = max(1, len(recall) // 400)
        axes.step(recall[::step], precision[::step], where="post", color=colours[each.guard])
    return "Precision against recall", pages.inline(figure)


def _reliability_plot(scored: list[Scored], colours: dict[str, str]) -> tuple[str, str]:
    figure, axes = pages.new_plot(3.9, 3, xlabel="Confidence", ylabel="Accuracy", xlim=(0.5, 1), ylim=(0, 1.02))
    axes.plot([0.5, 1], [0.5, 1], ":", color="#888888")
    for each in scored:
        scores, bins = each.outcomes.scores, confidence_bin(each.outcomes.scores)
        confidence, right = np.maximum(scores, 1 - scores), (scores >= 0.5) == each.outcomes.unsafe
        points = [(confidence[bins == b].mean(), right[bins == b].mean()) for b in np.unique(bins)]
        axes.plot(*zip(*points, strict=True), ".-", color=colours[each.guard])
    return "Reliability diagram", pages.inline(figure)
