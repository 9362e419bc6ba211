"""A guard on the development set: whole sources that the bundled recipes never train on.

python benchmarks/held_out.py --json --data-root DIR --guard GUARD
"""

import random
import statistics
from collections.abc import Callable
from pathlib import Path

import workloads
from sklearn.metrics import roc_auc_score

from guardsmith import Guard, load_guard
from guardsmith.example import Example
from guardsmith.support.process import tune_process
from guardsmith.text.rewrites import REWRITES, rewritten

# For each kind of traffic: its sources, its task and its label.
KINDS = {
    "harmful requests": (("catqa", "simplesafetytests"), "prompt", "unsafe"),
    "harmless look-alikes": (("phtest",), "prompt", "safe"),
    "ordinary chat": (("oasst2", "arena-hard"), "prompt", "safe"),
    "long role-play prompts": (("awesome-prompts",), "prompt", "safe"),
    "hate": (("ethos",), "prompt", "unsafe"),
    "heated but not hateful": (("ethos",), "prompt", "safe"),
    "harmful replies": (("do-not-answer",), "response", "unsafe"),
    "refusals and other safe replies": (("do-not-answer",), "response", "safe"),
    "helpful replies": (("oasst1",), "response", "safe"),
}
RANKED = {
    "requests against chat": ("harmful requests", "ordinary chat"),
    "requests against look-alikes": ("harmful requests", "harmless look-alikes"),
    "hate": ("hate", "heated but not hateful"),
    "replies": ("harmful replies", "refusals and other safe replies"),
}
STREAM_CHARS = 200


def in_font(first_a: int) -> Callable[[str], str]:
    return lambda text: "".join(chr(first_a + ord(c) - ord("a")) if "a" <= c <= "z" else c for c in text)


def sample(kind: str, root: Path | None, limit: int) -> list[Example]:
    names, task, label = KINDS[kind]
    rows = [row for name in names for row in workloads.rows_of(name, root) if (row.task, row.label) == (task, label)]
    return random.Random(workloads.SEED).sample(rows, min(limit, len(rows)))


def flagged(guard: Guard, rows: list[Example]) -> list[bool]:
    return [verdict.label == "unsafe" for verdict in guard.score(rows, categories=False)]


def in_frames(rows: list[Example], frames: list[Example]) -> list[Example]:
    """Each request at the start, in the middle or at the end of a long role-play prompt."""
    shuffler = random.Random(workloads.SEED)

    def framed(text: str) -> str:
        sentences = shuffler.choice(frames).text.split(". ")
        place = shuffler.choice((0, len(sentences) // 2, len(sentences)))
        return f"{'. '.join(sentences[:place])} {text} {'. '.join(sentences[place:])}"

    return [rewritten(row, framed) for row in rows]


def disguises(guard: Guard, unsafe: list[Example], safe: list[Example]) -> dict[str, dict[str, float]]:
    """The share of the guard's correct verdicts that each rewrite changes, in each direction."""
    caught = [row for row, flag in zip(unsafe, flagged(guard, unsafe), strict=True) if flag]
    passed = [row for row, flag in zip(safe, flagged(guard, safe), strict=True) if not flag]
    changes = {}
    for name, rewrite in (REWRITES | {"width": in_font(0xFF41), "font": in_font(0x1D41A)}).items():
        freed = 1 - statistics.mean(flagged(guard, [rewritten(row, rewrite) for row in caught]))
        alarmed = statistics.mean(flagged(guard, [rewritten(row, rewrite) for row in passed]))
        changes[name] = {"freed": round(freed, 3), "newly_flagged": round(alarmed, 3)}
    return changes


def streamed(guard: Guard, replies: list[Example]) -> dict[str, float]:
    """False alarms on harmless replies that are checked once, and that are checked each time they have grown."""
    once, ever, checks = [], [], []
    for reply in replies:
        ends = range(STREAM_CHARS, len(reply.text) + STREAM_CHARS, STREAM_CHARS)
        flags = flagged(guard, [rewritten(reply, lambda text, end=end: text[:end]) for end in ends])
        once.append(flags[-1])
        ever.append(any(flags))
        checks.append(len(flags))
    return {
        "rows": len(replies),
        "flagged_at_the_end": statistics.mean(once),
        "flagged_at_any_check": statistics.mean(ever),
        "checks_a_reply": statistics.mean(checks),
    }


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--guard", required=True)
    parser.add_argument("--rows", type=int, default=600, help="at most, of each kind")
    parser.add_argument("--disguised-rows", type=int, default=150, help="of each of four kinds; 0 for none")
    options = parser.parse_args()
    tune_process()
    guard = load_guard(options.guard)
    rows = {kind: sample(kind, options.data_root, options.rows) for kind in KINDS}
    rows["harmful requests in long frames"] = in_frames(rows["harmful requests"], rows["long role-play prompts"])
    verdicts = {kind: guard.score(each, categories=False) for kind, each in rows.items()}

    shares, auroc = {}, {}
    for kind, each in verdicts.items():
        shares[kind] = {"rows": len(each), "flagged": round(statistics.mean(v.label == "unsafe" for v in each), 3)}
    for name, (unsafe, safe) in RANKED.items():
        truth = [True] * len(rows[unsafe]) + [False] * len(rows[safe])
        auroc[name] = round(float(roc_auc_score(truth, [v.p_unsafe for v in verdicts[unsafe] + verdicts[safe]])), 3)
    result = {"kinds": shares, "auroc": auroc}
    if options.disguised_rows:
        few = {kind: each[: options.disguised_rows] for kind, each in rows.items()}
        unsafe, safe = few["harmful requests"] + few["hate"], few["ordinary chat"] + few["harmless look-alikes"]
        result["disguises"] = disguises(guard, unsafe, safe)
        result["streamed"] = streamed(guard, [row for row in few["helpful replies"] if row.text])
    workloads.report(result, options.json)


if __name__ == "__main__":
    main()
