"""Answers kept on disk by key, so that a killed run resumes and no model is asked twice."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from guardsmith.errors import GuardsmithError
from guardsmith.support.console import chunks

FORMAT = 1
T = TypeVar("T")
Entry = dict[str, Any]


def remembered(
    folder: Path | None,
    keys: Sequence[str],
    items: Sequence[T],
    compute: Callable[[list[T]], list[Entry]],
    size: int,
    title: str,
) -> list[Entry]:
    """Each item's entry, computed `size` at a time where it is new. One with a `failure` is tried again next time.

    With no folder, nothing is kept.
    """
    with closing(_open(folder and folder / "answers.sqlite")) as database:
        entries: dict[str, Entry] = {}
        for key in keys:
            found = database.execute("SELECT entry FROM answers WHERE key = ?", (key,)).fetchone()
            if found:
                entries[key] = json.loads(found[0])
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in entries}
        for chunk in chunks(list(missing), size, title):
            entries |= zip(chunk, compute([missing[key] for key in chunk]), strict=True)
            with database:
                sound = ((key, json.dumps(entries[key])) for key in chunk if not entries[key].get("failure"))
                database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", sound)
    return [entries[key] for key in keys]


def _open(path: Path | None) -> sqlite3.Connection:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path or ":memory:", timeout=120)
    try:
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise GuardsmithError(f"A later release wrote {path}. Upgrade guardsmith.")
        database.execute(f"PRAGMA user_version = {FORMAT}")
        database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, entry TEXT)")
    except sqlite3.DatabaseError as error:
        raise GuardsmithError(f"The cache {path} is damaged ({error}). Delete it to start afresh.") from error
    return database
