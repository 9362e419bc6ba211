"""The audit of what a guard learns from against what it is tested on, for prompts and responses apart."""

from collections.abc import Sequence
from typing import NamedTuple

from guardsmith.data_prep.ledger import Outcome, entry
from guardsmith.data_prep.minhash import find_matches
from guardsmith.data_prep.shingles import normalise
from guardsmith.example import TASKS, Example, Task


class Leak(NamedTuple):
    part: Task
    other: str
    jaccard: float


def find_leaks(examples: Sequence[Example], references: Sequence[Example], threshold: float) -> dict[int, Leak]:
    """The examples whose prompt nearly duplicates a reference's prompt, or whose response a reference's response."""
    leaks: dict[int, Leak] = {}
    for part in TASKS:
        known, asked = (_texts(rows, part) for rows in (references, examples))
        items = [(text,) for _, text in (*known, *asked)]
        for position, match in find_matches(items, threshold, len(known)).items():
            leak = Leak(part, references[known[match.earlier][0]].id, match.jaccard)
            leaks.setdefault(asked[position - len(known)][0], leak)
    return leaks


def protect_benchmarks(examples: Sequence[Example], benchmarks: Sequence[Example], threshold: float) -> Outcome:
    """Given test rows and other benchmarks stay whole: the rows that match them go instead."""
    given = [example for example in examples if example.split == "test"]
    rest = [example for example in examples if example.split != "test"]
    kept, ledger = without_leaks(rest, [*given, *benchmarks], threshold, "a benchmark's")
    return [*given, *kept], ledger


def purge_own_test(examples: Sequence[Example], given_ids: set[str], threshold: float) -> Outcome:
    """The test rows that we cut ourselves go if they match any row that trains, selects or calibrates the guard."""
    own = [example for example in examples if example.split == "test" and example.id not in given_ids]
    _, ledger = without_leaks(own, [e for e in examples if e.split != "test"], threshold, "a training row's")
    purged = {line.id for line in ledger}
    return [example for example in examples if example.id not in purged], ledger


def without_leaks(examples: list[Example], references: list[Example], threshold: float, whose: str) -> Outcome:
    leaks = find_leaks(examples, references, threshold) if examples and references else {}
    ledger = [
        entry(examples[index], "leaks", f"{leak.part} matches {whose}", other=leak.other, jaccard=leak.jaccard)
        for index, leak in sorted(leaks.items())
    ]
    return [example for index, example in enumerate(examples) if index not in leaks], ledger


def _texts(examples: Sequence[Example], part: Task) -> list[tuple[int, str]]:
    texts = (e.prompt if part == "prompt" else e.text if e.task == "response" else "" for e in examples)
    return [(index, text) for index, text in enumerate(map(normalise, texts)) if text]
