"""What a source file declares: where a dataset is, who labelled it, and how its rows become examples."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from guardsmith.errors import GuardsmithError
from guardsmith.example import SPLITS, Split
from guardsmith.recipe.reading import ReadSettings
from guardsmith.recipe.values import Names
from guardsmith.records import Settings
from guardsmith.support.config import bundled, locate, read_extended, validate


class Location(Settings):
    """One table. The first of these that applies is used: `path`, `local` under `data.root`, `url`, the Hub."""

    path: str | None = None  # relative to the source file
    local: str | None = None
    url: str | None = None
    hub_config: str | None = None
    hub_split: str | None = None
    hub_tsv: bool = False
    header: str = ""  # the first line, for a file that lacks one
    lines: str | None = None  # the file holds one value a line, for the column of this name
    nested: Names = ()  # the file is JSON objects around lists of text: a column name for each level, outermost first


class Part(Location):
    split: Split | None = None
    join: Location | None = None  # more columns, matched by `join_on` or else line by line
    join_on: str | None = None
    each: Names = ()  # repeat the part with each of these as `item`, in `derive`, `local` and `url`
    derive: dict[str, str] = Field(default_factory=dict)
    columns: dict[str, str | None] = Field(default_factory=dict)


class Coverage(Settings):
    """The axes of the coverage matrix that only a source's documentation can tell. Unset means unknown."""

    severity: Names = ()
    intent: Names = ()
    context: Names = ()
    adversarial: Names = ()


class Source(ReadSettings):
    name: str
    title: str = ""
    licence: str = "unknown"
    commercial: Literal["yes", "no", "unknown"] = "unknown"
    labelled_by: str = "unknown"
    label_rule: str = ""
    caveat: str = ""  # shown wherever scores on this source are
    related: Names = ()  # benchmarks that share its authors or its origin
    hub: str | None = None
    revision: str | None = None
    url: str = ""  # what the parts' addresses start with
    parts: tuple[Part, ...] = Field(min_length=1)
    derive: dict[str, str] = Field(default_factory=dict)  # new columns, as Jinja expressions over `row`
    where: str | None = None  # rows for which this expression is false are left out
    ambiguous: Names = ()  # labels or categories that make a row a case for consensus
    needs_judges: bool = False
    slices: Names = ()
    coverage: Coverage = Coverage()
    folder: Path = Path()
    shares_groups: bool = False  # with other such sources, as a user's train.csv and test.csv do

    @property
    def is_remote(self) -> bool:
        return any(part.path is None for part in self.parts)

    def tables(self) -> list[tuple[Part, str]]:
        """Each part, once for each of its items."""
        return [(part, item) for part in self.parts for item in part.each or ("",)]

    def includes(self, other: "Source") -> bool:
        return self.folder == other.folder and all(part in self.parts for part in other.parts)

    def only(self, split: Split) -> "Source":
        if not (parts := tuple(part for part in self.parts if part.split == split)):
            raise GuardsmithError(f"The source {self.name} has no {split} split. Name it without ':{split}'.")
        return self.model_copy(update={"parts": parts})

    def as_benchmark(self) -> "Source":
        """The test split, or everything where the source has no such split and was not narrowed to another."""
        return self.only("test") if any(part.split == "test" for part in self.parts) else self


def find_source(name: str, settings: ReadSettings) -> Source:
    """A bundled source, a source file, or a table read with `settings`. `NAME:SPLIT` takes one split of a source."""
    stem, _, split = name.rpartition(":")
    if stem and split in SPLITS and not Path(name).exists():
        return find_source(stem, settings).only(split)
    path = locate(name, "source", "sources")
    if path.suffix not in (".yaml", ".yml"):
        options = {key: getattr(settings, key) for key in ReadSettings.model_fields}
        stem = path.name.split(".")[0] or path.name
        return Source(name=stem, parts=(Part(path=str(path)),), shares_groups=True, **options)
    values = read_extended(path, "source", "sources")
    source = validate(Source, {"name": path.stem, "folder": path.parent, **values}, str(path))
    # A recipe's category names come first, so that bundled sources can serve a policy of the user's own.
    return source.model_copy(update={"categories": source.categories | settings.categories})


def find_sources(names: tuple[str, ...], settings: ReadSettings) -> list[Source]:
    """Sources with distinct names: files that share a name are told apart by their paths."""
    sources = {name: find_source(name, settings) for name in names}
    taken = [source.name for source in sources.values()]
    clashes = {name for name, source in sources.items() if taken.count(source.name) > 1}
    clashes -= bundled("sources").keys()
    return [s.model_copy(update={"name": name}) if name in clashes else s for name, s in sources.items()]
