"""Records from a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, gzipped or not. The content decides the format."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from guardsmith.errors import GuardsmithError, brief
from guardsmith.names import fold
from guardsmith.reading import grids
from guardsmith.reading.decoding import STRAY, decode, read_bytes, repair
from guardsmith.reading.grids import MAX_FIELD_CHARS, list_rows
from guardsmith.support.console import warn

MAX_NESTING = 20
# Keys are folded column names. A value is text, None, or a list or mapping of those: `007` and `NA` stay as written.
Record = dict[str, Any]
_folded = lru_cache(maxsize=4096)(fold)
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_BLANK = re.compile(r"[\s\ufeff]*")


def read_records(path: Path, wanted: Collection[str], encoding: str | None = None, header: str = "") -> list[Record]:
    """`wanted` names help to find the header under title rows. `header` is a first line for a file that has none."""
    data = read_bytes(path)
    if data.startswith(b"PAR1"):
        raw = _parquet_records(data, path)
    elif data.startswith(b"PK\x03\x04"):
        raw = grids.records(grids.sheet_rows(data, path, wanted), path, wanted, ragged=True)
    else:
        text = decode(data, path, encoding)
        if re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text) or {".json", ".jsonl"} & {*path.suffixes}:
            raw = _json_records(text, path, wanted)
        else:
            text = f"{header}\n{text}" if header else text
            raw = grids.records(grids.delimited_rows(text, path, wanted), path, wanted)
    del data
    if not (records := clean_records(raw, str(path))):
        raise GuardsmithError(f"{path} has no data rows. It needs a header and at least one row.")
    return records


def clean_records(raw: Iterable[Any], origin: str) -> list[Record]:
    """Fold the keys, turn scalars into text, apply the limits, and report stray bytes with their rows."""
    records: list[Record] = []
    damaged: dict[int, None] = {}

    def clean(value: Any, depth: int) -> Any:
        row = len(records) + 1
        if isinstance(value, str):
            if len(value) > MAX_FIELD_CHARS:
                raise GuardsmithError(
                    f"{origin}, row {row}: a field is longer than {MAX_FIELD_CHARS:,} characters. Shorten or remove it."
                )
            if not value.isascii() and STRAY.search(value):
                damaged[row] = None
            return repair(value)
        if depth > MAX_NESTING:
            raise _too_deep(origin, row)
        if isinstance(value, dict):
            return {repair(str(key)): clean(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item, depth + 1) for item in value]
        if isinstance(value, bytes):
            return clean(value.decode("utf-8", "surrogateescape"), depth)
        if isinstance(value, float):
            return None if value != value else str(value).removesuffix(".0")
        return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    for record in raw:
        if not isinstance(record, dict):
            raise GuardsmithError(f'{origin}, row {len(records) + 1}: expected an object, such as {{"text": "..."}}.')
        cleaned = {_folded(key): clean(value, 1) for key, value in record.items()}
        if len(cleaned) < len(record):
            raise GuardsmithError(
                f"{origin}, row {len(records) + 1}: two keys differ only in case or spacing. Keep one."
            )
        if any(cleaned.values()):
            records.append(cleaned)
    if damaged:
        warn(f"{origin}, {list_rows(list(damaged))}: bytes that are not UTF-8 were read as Windows-1252.")
    return records


def parse_json_cell(cell: str, where: str) -> Any:
    """A list or object that a spreadsheet holds as text."""
    try:
        return clean_records([{"cell": _JSON.decode(cell.strip())}], where)[0]["cell"]
    except (ValueError, IndexError, RecursionError) as error:
        raise GuardsmithError(f"{where}: the cell is empty or not valid JSON. Write it with double quotes.") from error


def _too_deep(origin: str | Path, row: int) -> GuardsmithError:
    return GuardsmithError(f"{origin}, row {row}: values are nested more than {MAX_NESTING} deep. Flatten them.")


def _json_values(text: str, path: Path) -> Iterator[Any]:
    position, row = 0, 0
    while (position := _BLANK.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        row += 1
        try:
            value, position = _JSON.raw_decode(text, position)
        except json.JSONDecodeError as error:
            start = text.count("\n", 0, position) + 1
            where = f"line {error.lineno}" if text[position] == "[" else f"row {row} (line {start})"
            raise GuardsmithError(f"{path}, {where}: invalid JSON ({error.msg}). Mend or remove it.") from error
        except RecursionError as error:
            raise _too_deep(path, row) from error
        yield value


def _json_records(text: str, path: Path, wanted: Collection[str]) -> Iterator[Any]:
    values = _json_values(text, path)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(whole := first[0], dict) and not any(fold(key) in wanted for key in whole):
        lists = [value for value in whole.values() if isinstance(value, list)]
        first = lists if len(lists) == 1 else first  # an export's wrapper, such as {"data": [...]}
    for value in chain(first, values):
        yield from value if isinstance(value, list) else [value]


def _parquet_records(data: bytes, path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        for batch in pq.ParquetFile(pa.BufferReader(data)).iter_batches(4096):
            yield from batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise GuardsmithError(f"{path} is not a readable Parquet file ({brief(error)}). Export it again.") from error
