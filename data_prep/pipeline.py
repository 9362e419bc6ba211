"""`prepare`: sources -> unify -> dedup -> benchmark leaks -> split -> consensus -> test leaks -> balance -> report.

Splits are cut before consensus so that judges can be kept from labelling test rows, and leaks go before balancing so
that removing them cannot undo it.
"""

from guardsmith.data_prep import dedup, leaks, store
from guardsmith.data_prep.balance import balance
from guardsmith.data_prep.consensus import Ballot, apply_consensus, is_disputed
from guardsmith.data_prep.gather import read_benchmarks, read_sources, recipe_sources
from guardsmith.data_prep.inputs import describe_inputs, require_same_inputs
from guardsmith.data_prep.report import Preparation, write_report
from guardsmith.data_prep.split import assign_splits, link_groups, without_test_groups
from guardsmith.data_prep.store import DataManifest
from guardsmith.data_prep.unlabelled import add_unlabelled
from guardsmith.errors import GuardsmithError
from guardsmith.example import SPLITS, Example, Verdict
from guardsmith.guards import load_guard
from guardsmith.guards.base import Guard
from guardsmith.guards.cache import ask
from guardsmith.recipe import Recipe, load_policy
from guardsmith.records import identity
from guardsmith.support.console import note, warn
from guardsmith.support.storage import (
    digest,
    file_digest,
    require_ours,
    save_record,
    staged_folder,
)


def prepare(recipe: Recipe) -> DataManifest:
    """Build the run's `data/` unless it is there and up to date."""
    folder, policy = recipe.folder("data"), load_policy(recipe.policy)
    if recipe.data.prepared:
        manifest = store.read_manifest(folder)
        if manifest.inputs.policy != digest(identity(policy)):
            raise GuardsmithError(f"{folder} was prepared under another policy. Set policy, or unset data.prepared.")
        return manifest
    labelled, unlabelled = recipe_sources(recipe.data)
    sources = [*labelled, *unlabelled]
    inputs = describe_inputs(recipe, policy, sources)
    require_ours(folder, store.MANIFEST)
    if (folder / store.MANIFEST).exists() and not recipe.overwrite:
        manifest = store.read_manifest(folder)
        require_same_inputs(recipe, manifest, inputs, sources)
        return manifest
    record = Preparation(recipe.name, policy, recipe.data, labelled, unlabelled)
    examples = _run_steps(recipe, record)
    with staged_folder(folder) as draft:
        for split in SPLITS:
            store.write_split(draft, split, [example for example in examples if example.split == split])
        content = digest([file_digest(draft / f"{split}.parquet") for split in SPLITS])
        manifest = DataManifest(content=content, inputs=inputs, summary=write_report(draft, examples, record))
        save_record(draft / store.MANIFEST, manifest)
    return manifest


def _run_steps(recipe: Recipe, record: Preparation) -> list[Example]:
    settings = recipe.data
    judges = [load_guard(name) for name in settings.consensus.judges]
    rows = record.step("unify", read_sources(record, [column for judge in judges for column in judge.columns]))
    examples, unlabelled = record.set_unlabelled_aside(rows)
    for judge in judges:
        judge.check_columns(examples, "data.sources")
    examples = record.step("test groups", without_test_groups(examples))
    given_test = {example.id for example in examples if example.split == "test"}
    benchmarks = read_benchmarks(recipe, record)

    note(f"Looking for duplicates and leaks among {len(rows):,} rows")
    examples.sort(key=lambda example: -SPLITS.index(example.split or "train"))  # of duplicates, the held-out one stays
    matches = dedup.duplicates(examples, settings.dedup_threshold)
    record.overlap = dedup.overlap(examples, matches)
    linked = link_groups(examples, matches)
    linked_as = {before.group: after.group for before, after in zip(examples, linked, strict=True)}
    examples = record.step("dedup", dedup.remove_duplicates(linked, matches))
    examples = record.step("benchmark leaks", leaks.protect_benchmarks(examples, benchmarks, settings.leak_threshold))
    examples = record.step("split", assign_splits(examples, settings.splits, settings.seed))
    if judges:
        record.ballots = _collect_ballots(examples, judges, recipe)
        outcome = apply_consensus(examples, record.ballots, record.policy, settings.consensus.relabel_test)
        examples = record.step("consensus", outcome)
    examples = record.step("test leaks", leaks.purge_own_test(examples, given_test, settings.leak_threshold))
    examples = record.step("balance", balance(examples, settings))
    if not unlabelled:
        return examples

    held_out = {example.group for example in examples if example.split != "train"}
    held_out |= {group for group, linked_group in linked_as.items() if linked_group in held_out}
    record.aside = 0
    return record.step("unlabelled", add_unlabelled(examples, unlabelled, held_out, benchmarks, settings))


def _collect_ballots(examples: list[Example], judges: list[Guard], recipe: Recipe) -> list[Ballot]:
    chosen = [example for example in examples if recipe.data.consensus.rows == "all" or is_disputed(example)]
    votes: list[list[Verdict]] = []
    for judge in judges:
        votes.append([answer.verdict for answer in ask(judge, chosen, recipe.folder("cache"), f"Asking {judge.name}")])
        judge.unload()
        if failed := [verdict for verdict in votes[-1] if verdict.label == "error"]:
            warn(f"{judge.name} abstained on {len(failed):,} of {len(chosen):,} rows: {failed[0].reason}.")
    return [Ballot(example, tuple(verdicts)) for example, *verdicts in zip(chosen, *votes, strict=True)]
