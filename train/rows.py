"""Which prepared rows a run sees, and in what order."""

import math
import os
import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from guardsmith.data_prep.store import read_manifest, read_split
from guardsmith.errors import GuardsmithError, suggest
from guardsmith.example import Example, Split
from guardsmith.recipe import Recipe
from guardsmith.recipe.training import TrainSettings
from guardsmith.train.augment import augment


def rows_of(recipe: Recipe, split: Split) -> list[Example]:
    folder = recipe.folder("data")
    sources = read_manifest(folder).summary.sources
    for name in recipe.train.leave_out:
        if name not in sources:
            raise GuardsmithError(f"train.leave_out: {folder} has no source {name!r}. {suggest(name, sources)}")
    return [example for example in read_split(folder, split) if example.source not in recipe.train.leave_out]


def training_rows(recipe: Recipe) -> list[Example]:
    examples = rows_of(recipe, "train")
    labels = {str(example.label) for example in examples}
    if len(labels) < 2:
        raise GuardsmithError(
            f"The training split needs both safe and unsafe rows, and has {' '.join(labels) or 'no'} rows "
            f"only. Check data.sources and data.unsafe; {recipe.folder('data') / 'report.html'} shows where rows went."
        )
    return examples


def schedule(examples: Sequence[Example], settings: TrainSettings, seed: int) -> list[Example]:
    """Every row that the run trains on, in order: shuffled epochs, cut to a whole number of updates."""
    epoch = [example for example in examples for _ in range(example.copies)]
    steps = settings.max_steps or math.ceil(settings.epochs * len(epoch) / settings.rows_per_step)
    total = steps * settings.rows_per_step
    shuffler = random.Random(seed)
    order: list[Example] = []
    while len(order) < total:
        order += shuffler.sample(epoch, len(epoch))
    return augment(order[:total], settings.rewrites, seed)


def even_sample(examples: Sequence[Example], limit: int, seed: int) -> list[Example]:
    """At most `limit` rows, drawn from the sources in turn so that no large one decides alone."""
    by_source = defaultdict(list)
    for example in random.Random(seed).sample(examples, len(examples)):
        by_source[example.source].append(example)
    rounds = zip_longest(*by_source.values())
    return [example for turn in rounds for example in turn if example][:limit]


def rows_per_process(settings: TrainSettings) -> int:
    processes = int(os.environ.get("WORLD_SIZE", 1))
    if settings.rows_per_step % processes:
        raise GuardsmithError(
            f"An update of {settings.rows_per_step} rows (train.batch_size x train.gradient_accumulation) cannot be "
            f"shared equally among {processes} processes. Use a process count that divides {settings.rows_per_step}."
        )
    return settings.rows_per_step // processes
