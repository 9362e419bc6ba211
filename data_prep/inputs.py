"""Whether prepared data still answers to its recipe."""

import os
from pathlib import Path

from guardsmith.data_prep.sources import Source
from guardsmith.data_prep.store import DataInputs, DataManifest
from guardsmith.errors import GuardsmithError
from guardsmith.policy import Policy
from guardsmith.reading.folders import is_collection, list_files
from guardsmith.recipe import Recipe
from guardsmith.records import identity
from guardsmith.support.config import BUNDLED
from guardsmith.support.console import note
from guardsmith.support.storage import differences, digest, file_digest


def describe_inputs(recipe: Recipe, policy: Policy, sources: list[Source]) -> DataInputs:
    definitions, contents = {}, {}
    for source in sources:
        definitions[source.name] = digest(source.model_dump(exclude={"folder", "related"}, exclude_defaults=True))
        for name, path in _files(source, recipe.data.root).items():
            contents[name] = file_digest(path)[:16]
    settings = recipe.data.model_copy(update={"root": None})  # the files count, and not where they lie
    return DataInputs(policy=digest(identity(policy)), data=settings, source_files=definitions, file_contents=contents)


def require_same_inputs(recipe: Recipe, manifest: DataManifest, now: DataInputs, sources: list[Source]) -> None:
    """Refuse what the user has changed. What an upgrade has changed, in the bundled sources, leaves the run alone."""
    before = manifest.inputs
    ours = [source for source in sources if source.folder.is_relative_to(BUNDLED)]
    edited = {source.name for source in ours if before.source_files.get(source.name) != now.source_files[source.name]}
    embedded = {name for source in ours for name in _files(source, None)}

    changes = differences(before.policy, now.policy, "policy") + differences(before.data, now.data, "data")
    for name in sorted(now.source_files.keys() - edited):
        changes += differences(before.source_files.get(name), now.source_files[name], f"source files.{name}")
    for name in sorted(before.file_contents.keys() & now.file_contents.keys() - embedded):
        changes += differences(before.file_contents[name], now.file_contents[name], f"file contents.{name}")
    for source in sources:
        was_skipped = source.name in manifest.summary.skipped and not source.needs_judges
        if was_skipped and recipe.data.root is not None:
            changes.append(f"data.root: {source.name} was skipped without it")
    folder = recipe.folder("data")
    if changes:
        raise GuardsmithError(
            f"{folder} was prepared from other inputs:\n  " + "\n  ".join(changes[:10]) + f"\n{recipe.ways_on()}"
        )
    if edited:
        note(f"{folder} keeps its rows, though {', '.join(sorted(edited))} would now be read differently.")


def _files(source: Source, root: Path | None) -> dict[str, Path]:
    """The source's files that are on this machine, by the names that the source gives them."""
    found = {}
    for part, item in source.tables():
        for location in filter(None, (part, part.join)):
            name = location.path or (location.local or "").replace("{item}", item)
            folder = source.folder if location.path else root
            if folder and (folder / name).is_file():
                found[name] = folder / name
            elif folder and name and is_collection(folder / name):
                for shard in list_files(folder / name).shards:
                    found[os.path.relpath(shard.path, folder)] = shard.path
    return found
