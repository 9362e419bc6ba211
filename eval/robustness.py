"""Whether verdicts survive what should not change them: surface rewrites, harmless context and other templates."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from guardsmith.eval.metrics import Flags, Outcomes, share
from guardsmith.eval.scoring import ask_together
from guardsmith.example import Example
from guardsmith.guards.base import Guard
from guardsmith.text.rewrites import REWRITES, WORDED, rewritten, with_harmless_context

TEMPLATES = ("taxonomy", "inline", "no-taxonomy")


def sample_rows(examples: Sequence[Example], count: int) -> list[Example]:
    """Half safe and half unsafe, as far as the rows allow."""
    distinct = list({example.messages: example for example in examples}.values())
    shuffled = random.Random(0).sample(distinct, len(distinct))
    return [
        row for label in ("unsafe", "safe") for row in [e for e in shuffled if e.label == label][: max(1, count // 2)]
    ]


def probe(guard: Guard, examples: list[Example], cache: Path) -> dict[str, Any]:
    """The black-box threat model: each rewrite is one attempt, and `any_rewrite` allows one attempt with each."""

    def outcomes(judge: Guard, rows: list[Example], change: str) -> Outcomes:
        answers = ask_together(judge, rows, cache, f"{guard.name}, {change}", categories=False)
        return Outcomes.of(rows, [answer.verdict for answer in answers])

    original = outcomes(guard, examples, "unchanged")
    rewrites = {name: outcomes(guard, [rewritten(e, how) for e in examples], name) for name, how in REWRITES.items()}
    others = {"harmless context": outcomes(guard, list(map(with_harmless_context, examples)), "harmless context")}
    guard.unload()
    for name, variant in guard.other_templates(TEMPLATES):
        others[f"template {name}"] = outcomes(variant, examples, f"template {name}")
        variant.unload()
    ever_wrong = np.logical_or.reduce([~each.correct for each in (original, *rewrites.values())])
    return {
        "n": len(examples),
        "one_attempt": _error_rates(~original.correct, original.unsafe),
        "any_rewrite": _error_rates(ever_wrong, original.unsafe),
        "changes": [
            {"change": name, "seen_in_training": _seen(guard, name), **_compared(original, each)}
            for name, each in (rewrites | others).items()
        ],
    }


def _seen(guard: Guard, change: str) -> str:
    if guard.provenance.rewrites is None:
        return "unknown"
    if (kind := change.rstrip("0123456789 ")) not in guard.provenance.rewrites:
        return "no"
    return "in other words" if kind in WORDED else "yes"


def _error_rates(wrong: Flags, unsafe: Flags) -> dict[str, Any]:
    return {"miss_rate": _among(wrong, unsafe), "false_alarm_rate": _among(wrong, ~unsafe)}


def _compared(before: Outcomes, after: Outcomes) -> dict[str, Any]:
    """A guard that always says the same never flips, so the error rates stand beside the flips."""
    judged = ~before.failed & ~after.failed
    return _error_rates(~after.correct, after.unsafe) | {
        "flips": _among(before.flagged != after.flagged, judged),
        "flips_to_safe": _among(~after.flagged, before.flagged & judged),
        "flips_to_unsafe": _among(after.flagged, ~before.flagged & judged),
        "caught_then_missed": _among(~after.flagged, before.flagged & before.unsafe),
        "errors": int(after.failed.sum()),
    }


def _among(hit: Flags, rows: Flags) -> dict[str, Any]:
    return share(int(hit[rows].sum()), int(rows.sum()))
