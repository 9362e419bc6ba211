"""Splits that no group, shared prompt or cluster of duplicates straddles."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from guardsmith.data_prep.ledger import Entry, Outcome, entry
from guardsmith.data_prep.minhash import Match
from guardsmith.data_prep.shingles import normalise
from guardsmith.example import SPLITS, Example, Split
from guardsmith.recipe.data import SplitSettings
from guardsmith.support.storage import digest


def without_test_groups(examples: Sequence[Example]) -> Outcome:
    """Given test rows stay whole, so the other rows of their groups go."""
    tested = {example.group: example.id for example in examples if example.split == "test" and example.group}
    strays = {e.id: e for e in examples if e.split != "test" and e.group in tested}
    ledger = [entry(e, "split", "in the group of a given test row", other=tested[e.group]) for e in strays.values()]
    return [example for example in examples if example.id not in strays], ledger


def link_groups(examples: Sequence[Example], matches: dict[int, Match]) -> list[Example]:
    """Give one group to all rows connected by a group, a prompt or a duplicate. Given test rows stay apart."""
    pool = {index for index, example in enumerate(examples) if example.split != "test"}
    edges = [(index, match.earlier) for index, match in matches.items() if index in pool and match.earlier in pool]
    first_with: dict[tuple[str, str], int] = {}
    for index in sorted(pool):
        example = examples[index]
        prompt = example.messages[: -1 if example.task == "response" else None]
        for key in (("group", example.group), ("prompt", normalise("\n".join(turn.content for turn in prompt)))):
            if key[1] and (first := first_with.setdefault(key, index)) != index:
                edges.append((index, first))
    ends = np.array(edges, np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(edges), bool), tuple(ends)), shape=(len(examples), len(examples)))
    names: dict[int, str] = {}
    return [
        replace(example, group=names.setdefault(component, example.group or example.id))
        for example, component in zip(examples, connected_components(graph, directed=False)[1].tolist(), strict=True)
    ]


def assign_splits(examples: Sequence[Example], shares: SplitSettings, seed: int) -> Outcome:
    """Keep the splits that a source gives, and cut those that it lacks from its training rows."""
    given: dict[str, set[Split | None]] = defaultdict(set)
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        given[example.source].add(example.split)
        if example.split != "test":
            groups[example.group].append(example)

    split_of = {group: _usual_split(rows) for group, rows in groups.items()}
    strata: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for group in sorted((g for g in groups if split_of[g] == "train"), key=lambda group: digest(seed, group)):
        strata[groups[group][0].source, groups[group][0].label].append(group)
    for (source, _), names in strata.items():
        total = sum(len(groups[name]) for name in names)
        lacking = [split for split in SPLITS[1:] if split not in given[source]]
        room = {split: getattr(shares, split) * total for split in lacking}
        for name in names[1:]:  # the first always trains
            size = len(groups[name])
            # A group may hold a row of another source, whose given test split must not grow.
            barred = "test" if any("test" in given[row.source] for row in groups[name]) else None
            if split := next((split for split in room if split != barred and room[split] >= size / 2), None):
                split_of[name] = split
                room[split] -= size

    assigned: list[Example] = []
    ledger: list[Entry] = []
    for example in examples:
        split = "test" if example.split == "test" else split_of[example.group]
        if example.split not in (None, split) and split in given[example.source]:
            ledger.append(entry(example, "split", f"from {example.split} to {split}, with its group", "moved"))
        assigned.append(replace(example, split=split))
    return assigned, ledger


def _usual_split(rows: list[Example]) -> Split:
    """The split that most of a group's rows name. A tie goes to the one held out."""
    named = Counter(row.split for row in rows if row.split)
    return max(named, key=lambda split: (named[split], SPLITS.index(split)), default="train")
