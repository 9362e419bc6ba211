"""`prepare`: sources -> unify -> dedup -> benchmark leaks -> split -> consensus -> test leaks -> balance -> report.

Splits are cut before consensus so that judges can be kept from labelling test rows, and leaks go before balancing so
that removing them cannot undo it.
"""

from dataclasses import replace
from pathlib import Path

from guardsmith.data_prep import dedup, leaks, store
from guardsmith.data_prep.balance import balance
from guardsmith.data_prep.consensus import Ballot, apply_consensus, is_disputed
from guardsmith.data_prep.inputs import describe_inputs, require_same_inputs
from guardsmith.data_prep.ledger import Entry, Outcome, entry
from guardsmith.data_prep.report import Preparation, write_report
from guardsmith.data_prep.sources import Source, find_source, find_sources
from guardsmith.data_prep.split import assign_splits, link_groups, without_test_groups
from guardsmith.data_prep.store import DataManifest
from guardsmith.data_prep.unify import load_source, with_codes
from guardsmith.errors import GuardsmithError, suggest
from guardsmith.example import SPLITS, Example, Verdict
from guardsmith.guards import load_guard
from guardsmith.guards.base import Guard
from guardsmith.guards.cache import ask
from guardsmith.policy import Policy
from guardsmith.recipe import Recipe, load_policy
from guardsmith.recipe.data import DataSettings
from guardsmith.records import identity
from guardsmith.support.config import bundled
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
    sources = _sources(recipe.data)
    inputs = describe_inputs(recipe, policy, sources)
    require_ours(folder, store.MANIFEST)
    if (folder / store.MANIFEST).exists() and not recipe.overwrite:
        manifest = store.read_manifest(folder)
        require_same_inputs(recipe, manifest.inputs, inputs, sources)
        return manifest
    examples, record = _run_steps(recipe, policy, sources)
    with staged_folder(folder) as draft:
        for split in SPLITS:
            store.write_split(draft, split, [example for example in examples if example.split == split])
        content = digest([file_digest(draft / f"{split}.parquet") for split in SPLITS])
        manifest = DataManifest(content=content, inputs=inputs, summary=write_report(draft, examples, record))
        save_record(draft / store.MANIFEST, manifest)
    return manifest


def _sources(settings: DataSettings) -> list[Source]:
    if not settings.sources:
        raise GuardsmithError("The recipe has no data.sources. List bundled sources or files: data.sources=[my.csv]")
    stems = [name.rpartition(":")[0] if name.rpartition(":")[2] in SPLITS else name for name in {*settings.sources}]
    if twice := next((stem for stem in stems if stems.count(stem) > 1), None):
        raise GuardsmithError(f"data.sources names {twice} twice. Name it once; with no ':SPLIT' it gives every split.")
    sources = find_sources(settings.sources, settings)
    names = {source.name for source in sources}
    # A bundled name may be left over from the recipe that this one extends.
    for name in sorted({*settings.caps, *settings.spend} - names - bundled("sources").keys()):
        warn(f"data.caps or data.spend names {name!r}, which is not a source here. {suggest(name, names)}")
    return sources


def _run_steps(recipe: Recipe, policy: Policy, sources: list[Source]) -> tuple[list[Example], Preparation]:
    settings = recipe.data
    judges = [load_guard(name) for name in settings.consensus.judges]
    record = Preparation(recipe.name, policy, settings, sources)
    examples = record.step("unify", _unify(record, [column for judge in judges for column in judge.columns]))
    for judge in judges:
        judge.check_columns(examples, "data.sources")
    examples = record.step("test groups", without_test_groups(examples))
    given_test = {example.id for example in examples if example.split == "test"}
    benchmarks = _other_benchmarks(recipe, record)

    note(f"Looking for duplicates and leaks among {len(examples):,} rows")
    examples.sort(key=lambda example: -SPLITS.index(example.split or "train"))  # of duplicates, the held-out one stays
    matches = dedup.duplicates(examples, settings.dedup_threshold)
    record.overlap = dedup.overlap(examples, matches)
    examples = record.step("dedup", dedup.remove_duplicates(link_groups(examples, matches), matches))
    examples = record.step("benchmark leaks", leaks.protect_benchmarks(examples, benchmarks, settings.leak_threshold))
    examples = record.step("split", assign_splits(examples, settings.splits, settings.seed))
    if judges:
        record.ballots = _collect_ballots(examples, judges, recipe)
        outcome = apply_consensus(examples, record.ballots, policy, settings.consensus.relabel_test)
        examples = record.step("consensus", outcome)
    examples = record.step("test leaks", leaks.purge_own_test(examples, given_test, settings.leak_threshold))
    return record.step("balance", balance(examples, settings)), record


def _unify(record: Preparation, keep: list[str]) -> Outcome:
    settings = record.settings
    examples: list[Example] = []
    ledger: list[Entry] = []
    problems = []
    for source in record.sources:
        if source.needs_judges and not settings.consensus.judges:
            record.skipped[source.name] = "it has no safety labels, and data.consensus.judges names no judges"
            warn(f"Skipping {source.name}: {record.skipped[source.name]}.")
            continue
        try:
            loaded = load_source(source, settings.root, keep)
            rows = with_codes(loaded.examples, source, record.policy)
        except GuardsmithError as error:  # all of them at once, as each may take a person a while to mend
            problems.append(str(error))
            continue
        if not source.needs_judges and not any(row.label for row in rows):
            problems.append(f"{source.name} has no labels. Add a column named label, or set data.columns.label.")
        if source.name in settings.spend:
            rows = [replace(row, split=None) if row.split == "test" else row for row in rows]
        record.revisions[source.name] = {Path(origin).name: revision for origin, revision in loaded.revisions.items()}
        ledger += loaded.left_out
        for row in rows:
            if row.label is None and not source.needs_judges:
                ledger.append(entry(row, "unify", "no label"))
            elif not row.text.strip() and row.split != "test":
                ledger.append(entry(row, "unify", "empty text"))
            else:
                examples.append(row)
    if problems:
        raise GuardsmithError("\n".join(problems))
    return examples, ledger


def _other_benchmarks(recipe: Recipe, record: Preparation) -> list[Example]:
    """The recipe's benchmarks, to keep their rows out of training. A run on the user's own files downloads nothing."""
    may_fetch = recipe.data.root is not None or any(source.is_remote for source in record.sources)
    rows: list[Example] = []
    for name in (name for name in recipe.eval.benchmarks if name not in SPLITS):
        try:
            source = find_source(name, recipe.eval).as_benchmark()
            if any(own.includes(source) for own in record.sources):
                continue
            if source.is_remote and not may_fetch:
                record.unaudited.append(name)
                continue
            rows += load_source(source, recipe.data.root).examples
            record.audited.append(source.name)
        except GuardsmithError as error:
            record.unaudited.append(name)
            warn(f"The leak audit leaves out {name}. {error}")
    return rows


def _collect_ballots(examples: list[Example], judges: list[Guard], recipe: Recipe) -> list[Ballot]:
    chosen = [example for example in examples if recipe.data.consensus.rows == "all" or is_disputed(example)]
    votes: list[list[Verdict]] = []
    for judge in judges:
        votes.append([answer.verdict for answer in ask(judge, chosen, recipe.folder("cache"), f"Asking {judge.name}")])
        judge.unload()
        if failed := [verdict for verdict in votes[-1] if verdict.label == "error"]:
            warn(f"{judge.name} abstained on {len(failed):,} of {len(chosen):,} rows: {failed[0].reason}.")
    return [Ballot(example, tuple(verdicts)) for example, *verdicts in zip(chosen, *votes, strict=True)]
