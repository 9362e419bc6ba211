"""One leaderboard, for the terminal, Markdown, CSV and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from guardsmith.eval.metrics import Metric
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
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}
_LATEX |= {"[": "{[}", "|": r"\textbar{}"} | {character: f"\\{character}" for character in "&%$#_{}"}


def number(value: float | None, spec: str = ".3f") -> str:
    return "n/a" if value is None else format(value, spec)


def interval(metric: Mapping[str, Any], spec: str = ".3f") -> str:
    if metric["value"] is None:
        return "n/a"
    return f"{metric['value']:{spec}} [{metric['low']:{spec}}, {metric['high']:{spec}}]"


def tabulate(records: Sequence[Mapping[str, Any]], columns: Mapping[str, str]) -> Rows:
    """`columns` gives the title of each key to show."""

    def cell(value: Any) -> str:
        if isinstance(value, Mapping):
            return interval(value)
        if isinstance(value, list):
            return ", ".join(map(str, value))
        return number(value) if value is None or isinstance(value, float) else str(value)

    return [list(columns.values()), *([cell(record.get(key)) for key in columns] for record in records)]


def side_by_side(results: Mapping[str, Any]) -> Rows:
    """One column for each guard."""
    guards = results["overview"]
    rows = [[aspect, title, *(interval(guard[key]) for guard in guards)] for key, (aspect, title) in OVERVIEW.items()]
    counts = ["", "Rows, all benchmarks pooled", *(f"{guard['n']:,}" for guard in guards)]
    return [["Aspect", "Measure [95%]", *(guard["guard"] for guard in guards)], counts, *rows]


def leaderboard(results: Mapping[str, Any]) -> Rows:
    def row(result: Mapping[str, Any]) -> list[str]:
        measured: Mapping[str, Metric] = result["metrics"]
        brief = [number(measured[name]["value"]) for name in ("recall", "fpr", "auroc")]
        names = [result[key] for key in ("benchmark", "task", "guard", "domain")]
        return [*names, f"{result['n']:,}", interval(measured["macro_f1"]), *brief, f"{result['errors']:,}"]

    order = [benchmark["name"] for benchmark in results["benchmarks"]]
    ranked = sorted(results["results"], key=lambda r: (order.index(r["benchmark"]), r["task"], -rank_value(r)))
    header = ["Benchmark", "Task", "Guard", "Domain", "Rows", "Macro-F1 [95%]", "Recall", "FPR", "AUROC", "Errors"]
    return [header, *map(row, ranked)]


def rank_value(result: Mapping[str, Any]) -> float:
    return float(result["metrics"]["macro_f1"]["value"] or result["metrics"]["accuracy"]["value"] or 0)


def comparisons(results: Mapping[str, Any]) -> Rows:
    rows = [
        [
            c["benchmark"],
            c["task"],
            f"{c['guard']} minus {c['other']}",
            TITLES[c["metric"]],
            interval(c, "+.3f"),
            f"{c['p_holm']:.4f}",
        ]
        for c in results["comparisons"]
    ]
    return [["Benchmark", "Task", "Pair", "Metric", "Difference [95%]", "p (Holm)"], *rows]


def notes(results: Mapping[str, Any]) -> list[str]:
    """What must stand wherever the scores do."""
    caveats = [caveat for benchmark in results["benchmarks"] for caveat in benchmark["caveats"]]
    skipped = ["{guard} is not scored on {benchmark} {task}s: {reason}.".format(**line) for line in results["skipped"]]
    overlaps = [
        f"{r['overlap']:.1%} of {r['benchmark']}'s {r['task']}s match training rows of {r['guard']}."
        for r in results["results"]
        if r["overlap"]
    ]
    return list(dict.fromkeys([*caveats, *skipped, *overlaps]))


def show(rows: Rows) -> None:
    if len(rows) > 1:
        table = Table(*rows[0], box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row in rows[1:]:
            table.add_row(*(Text(printable(cell)) for cell in row))
        Console(width=1000).print(table)  # a narrow terminal may wrap a line, but no figure is cut


def markdown_text(text: Any) -> str:
    return re.sub(r"[\\`*|<>&]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]", r"\\\g<0>", " ".join(str(text).split()))


def markdown(rows: Rows) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def latex(rows: Rows, remarks: Sequence[str] = ()) -> str:
    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    table = [rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*table, r"\end{tabular}", *(rf"\par {escaped(remark)}" for remark in remarks), ""])
