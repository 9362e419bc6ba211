"""What several commands take, and how they print."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from guardsmith.errors import GuardsmithError
from guardsmith.recipe.reading import ReadSettings

Overrides = Annotated[list[str] | None, typer.Argument(metavar="[recipe=R] [KEY=VALUE]...", show_default=False)]
File = Annotated[Path, typer.Argument(help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx, gzipped or not.")]
GuardName = Annotated[str, typer.Argument(help="A guard folder, a Hub id, a peer's name or file, or recorded:COLUMN.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="ROLE=NAME", help="The column for a role.")]
Unsafe = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label value that means unsafe.")]
Safe = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label value that means safe.")]
Encoding = Annotated[str | None, typer.Option(help="For text that is not Unicode or Western, such as cp1251.")]


def read_settings(
    columns: list[str] | None, unsafe: list[str] | None, safe: list[str] | None, encoding: str | None
) -> ReadSettings:
    if wrong := next((pair for pair in columns or () if "=" not in pair), None):
        raise GuardsmithError(f"Cannot read --column {wrong}. Write ROLE=NAME, as in --column text=comment.")
    mapping = {role: name or None for role, _, name in (pair.partition("=") for pair in columns or ())}
    return ReadSettings(columns=mapping, unsafe=tuple(unsafe or ()), safe=tuple(safe or ()), encoding=encoding)


def emit(**record: Any) -> None:
    print(json.dumps(record))
