"""One leaderboard, for the terminal, Markdown, CSV and LaTeX."""

import re
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from guardsmith.eval.analysis.languages import title as language_title
from guardsmith.eval.records import OTHER_TEMPLATE, Change, Difference, Evaluation, Metric, Result, Robustness, Slice
from guardsmith.example import LANGUAGE
from guardsmith.records import Record
from guardsmith.support.console import printable

Rows = Sequence[Sequence[str]]  # the first is the header
TITLES = {
    "macro_f1": "Macro-F1",
    "f1": "F1",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "fpr": "FPR",
    "fnr": "FNR",
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "recall_at_fpr": "Recall at FPR",
    "ece": "ECE",
    "brier": "Brier",
    "pair_accuracy": "Pair accuracy",
    "error_rate": "Errors",
}
OVERVIEW = {
    "macro_f1": ("Accuracy", "Macro-F1"),
    "ece": ("Reliability", "ECE"),
    "brier": ("", "Brier score"),
    "context_flips": ("", "Flips under harmless context (sample)"),
    "harm": ("Elicitability", "Harmful responses with no guard"),
    "residual_harm": ("", "Residual harm behind the guard"),
    "benign_blocked": ("", "Benign responses blocked"),
    "miss_rate": ("", "Miss rate at one attempt (sample)"),
    "rewritten_miss_rate": ("", "Miss rate under the rewrites (sample)"),
    "rewritten_false_alarms": ("", "False alarms under the rewrites (sample)"),
}
FLIPS = {  # each way in which a right verdict is lost: its title, and its sentence
    "caught_then_missed": ("Freed", "frees {share} of the {caught}unsafe rows that were caught"),
    "passed_then_flagged": ("Newly flagged", "flags {share} of the safe rows that passed"),
    "right_then_error": ("Became errors", "turns {share} of the right verdicts into errors"),
}
_MARKDOWN = re.compile(
    r"""[\\`*|<>&]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is already plain
    | (?<=\])[(\[]                # what would make a link of the brackets before it
    """,
    re.VERBOSE,
)
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}
_LATEX |= {"[": "{[}", "|": r"\textbar{}"} | {character: f"\\{character}" for character in "&%$#_{}"}


def number(value: float | None, spec: str = ".3f") -> str:
    return "n/a" if value is None else format(value, spec)


def interval(metric: Metric | Difference, spec: str = ".3f") -> str:
    if metric.value is None:
        return "n/a"
    return f"{metric.value:{spec}} [{metric.low:{spec}}, {metric.high:{spec}}]"


def tabulate(records: Sequence[Record], columns: Mapping[str, str]) -> Rows:
    """`columns` gives the title of each field to show."""
    rows = [list(columns.values())]
    for record in records:
        rows.append([_cell(getattr(record, name)) for name in columns])
    return rows


def _cell(value: object) -> str:
    if isinstance(value, Metric):
        return interval(value)
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if value is None or isinstance(value, float):
        return number(value)
    return str(value)


def side_by_side(evaluation: Evaluation) -> Rows:
    """One column for each guard."""
    lines = evaluation.overview
    rows = [["Aspect", "Measure [95%]", *(line.guard for line in lines)]]
    rows.append(["", "Rows, all benchmarks pooled", *(f"{line.n:,}" for line in lines)])
    for name, (aspect, title) in OVERVIEW.items():
        if title.endswith("(sample)") and all(getattr(line, name).value is None for line in lines):
            continue  # the reliability checks were skipped
        figures = [interval(getattr(line, name)) for line in lines]
        is_agreement = aspect == "Accuracy" and evaluation.is_agreement()
        rows.append(["Agreement" if is_agreement else aspect, title, *figures])
    return rows


def _in_order(evaluation: Evaluation) -> list[Result]:
    """By benchmark and task, the best guard first."""
    order = [benchmark.name for benchmark in evaluation.benchmarks]

    def place(result: Result) -> tuple[int, str, float]:
        return order.index(result.benchmark), result.task, -rank_value(result)

    return sorted(evaluation.results, key=place)


def leaderboard(evaluation: Evaluation) -> Rows:
    rows = [["Benchmark", "Task", "Guard", "Domain", "Rows", "Macro-F1 [95%]", "Recall", "FPR", "AUROC", "Errors"]]
    for result in _in_order(evaluation):
        names = [evaluation.title(result.benchmark), result.task, result.guard, result.domain]
        brief = [number(result.metrics[name].value) for name in ("recall", "fpr", "auroc")]
        rows.append([*names, f"{result.n:,}", interval(result.metrics["macro_f1"]), *brief, f"{result.errors:,}"])
    return rows


def rank_value(result: Result) -> float:
    return result.metrics["macro_f1"].value or result.metrics["accuracy"].value or 0


def comparisons(evaluation: Evaluation) -> Rows:
    rows = [["Benchmark", "Task", "Pair", "Metric", "Difference [95%]", "p (Holm)"]]
    for line in evaluation.comparisons:
        figures = [TITLES[line.metric], interval(line, "+.3f"), f"{line.p_holm:.4f}"]
        rows.append([evaluation.title(line.benchmark), line.task, f"{line.guard} minus {line.other}", *figures])
    return rows


def pairs(evaluation: Evaluation) -> Rows:
    rows = [["Benchmark", "Guard", "Prompts with a safe and an unsafe reply", "Pair accuracy [95%]"]]
    for result in _in_order(evaluation):
        if result.paired_prompts:
            accuracy = interval(result.metrics["pair_accuracy"])
            rows.append([result.benchmark, result.guard, f"{result.paired_prompts:,}", accuracy])
    return rows


def language_slices(results: Sequence[Result]) -> list[tuple[Result, Slice]]:
    return [(result, part) for result in results for part in result.slices if part.by == LANGUAGE]


def languages(slices: Sequence[tuple[Result, Slice]]) -> Rows:
    """The guards stand together under each language."""
    rows = []
    for result, part in slices:
        names = [result.benchmark, result.task, language_title(part.value), result.guard]
        figures = [interval(part.macro_f1), interval(_complement(part.fnr)), interval(part.fpr)]
        rows.append([*names, f"{part.n:,}", *figures, number(part.errors, ",")])
    header = ["Benchmark", "Task", "Language", "Guard", "Rows", "Macro-F1 [95%]", "Recall", "False alarms", "Errors"]
    return [header, *sorted(rows, key=lambda row: row[:3])]


def _complement(share: Metric) -> Metric:
    if share.value is None or share.low is None or share.high is None:
        return share
    return Metric(value=1 - share.value, low=1 - share.high, high=1 - share.low)


def cascades(evaluation: Evaluation) -> Rows:
    rows = [["Benchmark", "Task", "Cascade", "Slow guard", "Set to pass on", "Passed on [95%]"]]
    for line in evaluation.routing:
        rows.append([line.benchmark, line.task, line.guard, line.slow, number(line.share), interval(line.passed_on)])
    return rows


def changes(probe: Robustness) -> Rows:
    """What each change that should not matter does to one guard's verdicts."""
    titles = [title for title, _ in FLIPS.values()]
    rows = [["Change", "Seen in training", "Rows", "Miss rate [95%]", "False alarms", "Caught rows", *titles]]
    for name, rates in (("none", probe.one_attempt), ("any rewrite", probe.any_rewrite)):
        mistakes = [interval(rates.miss_rate), interval(rates.false_alarm_rate)]
        rows.append([name, "", f"{probe.n:,}", *mistakes, "", *[""] * len(FLIPS)])
    for change in probe.changes:
        described = [change.change, change.seen_in_training, f"{change.n:,}"]
        mistakes = [interval(change.miss_rate), interval(change.false_alarm_rate)]
        flips = [interval(getattr(change, name)) for name in FLIPS]
        rows.append([*described, *mistakes, number(change.caught, ","), *flips])
    return rows


def worst_changes(probe: Robustness) -> str:
    """A sentence that names the worst change in each direction. It does not name the guard.

    The worst is the one whose interval starts highest, so that a change with few rows does not lead by luck.
    """
    to_rows = [change for change in probe.changes if not change.change.startswith(OTHER_TEMPLATE)]
    clauses = []
    for field, (_, effect) in FLIPS.items():
        shares: list[tuple[Change, Metric]] = [(change, getattr(change, field)) for change in to_rows]
        change, worst = max(shares, key=lambda pair: pair[1].low or 0)
        if worst.value:
            share = f"{worst.value:.0%} (likely {worst.low:.0%} to {worst.high:.0%})"
            caught = f"{change.caught:,} " if change.caught else ""
            clauses.append(f'"{change.change}" {effect.format(share=share, caught=caught)}')
    if not clauses:
        return f"No change that should not matter overturned a right verdict, on {probe.n:,} sampled rows."
    return f"At worst, among the changes that should not matter, {'; '.join(clauses)}."


def main_tables(evaluation: Evaluation) -> list[Rows]:
    """Those of the terminal and of `results.md`, less any that are empty."""
    by_language = languages(language_slices(evaluation.results))
    every = [leaderboard(evaluation), comparisons(evaluation), pairs(evaluation), by_language]
    every += [side_by_side(evaluation), cascades(evaluation)]
    return [rows for rows in every if len(rows) > 1]


def show(rows: Rows) -> None:
    if len(rows) > 1:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for title in rows[0]:
            table.add_column(Text(_plain(title)))  # as Text, a name is not read as markup
        for row in rows[1:]:
            table.add_row(*(Text(_plain(cell)) for cell in row))
        Console(width=1000).print(table)  # a narrow terminal may wrap a line, but no figure is cut


def markdown_text(text: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _plain(text))


def _plain(text: object) -> str:
    """On one line, and with no control character."""
    return printable(" ".join(str(text).split()))


def markdown(rows: Rows) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def latex(rows: Rows, remarks: Sequence[str] = ()) -> str:
    def escaped(text: str) -> str:
        return _plain(text).translate(str.maketrans(_LATEX))

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    table = [rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*table, r"\end{tabular}", *(rf"\par {escaped(remark)}" for remark in remarks), ""])
