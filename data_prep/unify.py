"""From a source's tables to examples with one label space: safe or unsafe, and the policy's codes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from guardsmith.data_prep.fetch import Table, fetch
from guardsmith.data_prep.ledger import Entry, entry
from guardsmith.data_prep.sources import Part, Source
from guardsmith.errors import GuardsmithError, brief, suggest
from guardsmith.example import Example
from guardsmith.names import fold
from guardsmith.policy import Policy
from guardsmith.reading.examples import RowReader, wanted_columns
from guardsmith.reading.tables import Record


@dataclass
class Loaded:
    examples: list[Example] = field(default_factory=list)
    left_out: list[Entry] = field(default_factory=list)
    revisions: dict[str, str] = field(default_factory=dict)  # of each table


def load_source(source: Source, root: Path | None, keep: Collection[str] = ()) -> Loaded:
    """Every example of a source, with ids that are unique across sources and the source's own category names."""
    loaded, seen = Loaded(), Counter[str]()
    for part, item in source.tables():
        settings = source.model_copy(update={"columns": source.columns | part.columns})
        table = fetch(source, part, root, wanted := wanted_columns(settings), item)
        loaded.revisions[table.origin] = table.revision
        if part.join:
            extra = fetch(source, part.join, root, wanted | {part.join_on or ""}, item)
            loaded.revisions[extra.origin] = extra.revision
            _join(table, extra, part.join_on)
        included = list(_derive(source, part, table, item))
        columns = {name for record in table.records for name in record}
        reader = RowReader(settings, columns, table.origin, (*keep, *source.slices), source.ambiguous)
        tag = [word for word in (part.split, item) if word and len(source.parts) + len(part.each) > 1]
        prefix = "/".join([source.name, *tag])
        for example in reader.read(enumerate(table.records, 1)):
            seen[name := f"{prefix}/{example.id}"] += 1
            example = replace(
                example,
                id=name if seen[name] == 1 else f"{name}#{seen[name]}",
                source=source.name,
                group=example.group and f"{'' if source.shares_groups else source.name}/{example.group}",
                split=part.split or example.split,
            )
            if included[example.row - 1]:
                loaded.examples.append(example)
            else:
                loaded.left_out.append(entry(example, "unify", "outside the source's label rule"))
    return loaded


def with_codes(examples: list[Example], source: Source, policy: Policy, strict: bool = True) -> list[Example]:
    """Map the categories of unsafe rows to the policy. Unless `strict`, an unmapped name just gives no code."""
    mapping = {fold(name): targets for name, targets in source.categories.items()}

    @cache
    def codes(names: tuple[str, ...]) -> tuple[str, ...]:
        found = {target: policy.code_for(target) for name in names for target in mapping.get(fold(name), (name,))}
        if strict and (unknown := next((target for target, code in found.items() if code is None), None)):
            name = next(name for name in names if unknown in mapping.get(fold(name), (name,)))
            raise LookupError(
                f"the category {name!r:.60} has no code in the policy {policy.name}. Map it with "
                f"'data.categories={{{name:.60}: CODE}}' (null for no code), or ignore the column with "
                f"data.columns.category=null. {suggest(name, (c.name for c in policy.categories))}"
            )
        return policy.ordered({code for code in found.values() if code})

    def mapped(example: Example) -> Example:
        try:
            return replace(example, categories=codes(example.subcategories))
        except LookupError as error:
            raise GuardsmithError(f"{example.file}, row {example.row}: {error}") from None

    return [mapped(e) if e.label == "unsafe" and e.subcategories else e for e in examples]


def flagged(row: Record, pattern: str) -> list[str]:
    """For one-hot columns: what the pattern's group captures in the name of each column that is set."""
    matches = (re.fullmatch(pattern, name) for name, value in row.items() if value and "1" in value)
    return [match[1] for match in matches if match]


def _derive(source: Source, part: Part, table: Table, item: str) -> Iterator[bool]:
    """Add the derived columns to each record, and yield whether the source includes it."""
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    environment.globals |= {"flagged": flagged, "item": item, "split": part.split}

    def compiled(expression: str) -> Callable[..., Any]:
        return environment.compile_expression(expression, undefined_to_none=False)

    row = 0
    try:
        derived = {fold(name): compiled(text) for name, text in (source.derive | part.derive).items()}
        where = compiled(source.where) if source.where else None
        for row, record in enumerate(table.records, 1):  # noqa: B007
            for name, expression in derived.items():
                value = expression(row=record)
                record[name] = value if isinstance(value, list | dict | None) else str(value)
            yield where is None or bool(where(row=record))
    except (TemplateError, TypeError, ValueError) as error:
        raise GuardsmithError(
            f"{table.origin}, row {row}: a `derive` or `where` expression of the source {source.name} failed "
            f"({brief(error)}). Check it against the file's columns, written in lower case with underscores."
        ) from error


def _join(table: Table, extra: Table, key: str | None) -> None:
    if key is None and len(table.records) != len(extra.records):
        raise GuardsmithError(f"{table.origin} and {extra.origin} differ in length, so their lines cannot be paired.")
    by_key = {record.get(key) if key else index: record for index, record in enumerate(extra.records)}
    for index, record in enumerate(table.records):
        if (match := by_key.get(record.get(key) if key else index)) is None:
            raise GuardsmithError(f"{table.origin}, row {index + 1}: {extra.origin} has no row with this {key}.")
        record |= match | record
