"""Rows of cells from delimited text and spreadsheets, starting at the header wherever that is."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from guardsmith.errors import GuardsmithError, brief
from guardsmith.names import fold
from guardsmith.reading.decoding import MAX_FILE_BYTES, repair
from guardsmith.support.console import warn

MAX_FIELD_CHARS = 1_000_000
HEADER_WITHIN = 30  # rows
Cells = Sequence[Any]


def delimited_rows(text: str, path: Path, wanted: Collection[str]) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_FIELD_CHARS))
    text = text.rstrip("\x1a")  # an end-of-file mark that old Windows tools add

    def fit(delimiter: str) -> tuple[int, int, int]:
        head: list[Cells] = []
        with suppress(csv.Error):
            head.extend(islice(_parse(text, delimiter, skipinitialspace=True), HEADER_WITHIN))
        matches, index = _find_header(head, wanted)
        return matches, len(head[index]) if head else 0, -index

    # The first candidate never occurs: it wins for a file of one column, whose commas are then just text.
    delimiter = max("\x1f,\t;|", key=fit)
    start = -fit(delimiter)[2]
    header = next(islice(csv.reader(lines(text), delimiter=delimiter), start, None), [])
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    literal = delimiter in "\t\x1f" and _quotes_are_text(text, delimiter, start)
    options = {"quoting": csv.QUOTE_NONE} if literal else {"strict": not padded, "skipinitialspace": padded}
    data_rows = -1
    try:
        for cells in islice(_parse(text, delimiter, **options), start, None):
            data_rows += any(cells)
            yield [cell.strip() for cell in cells] if padded else cells
    except csv.Error as error:
        problem = (
            f"a field is longer than {MAX_FIELD_CHARS:,} characters. Shorten or remove it."
            if "field limit" in str(error)
            else 'a quote is not closed. Write a quote inside a quoted field as "".'
        )
        raise GuardsmithError(f"{path}, row {data_rows + 1}: {problem}") from error


def sheet_rows(data: bytes, path: Path, wanted: Collection[str]) -> Iterator[Cells]:
    from openpyxl import load_workbook

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_FILE_BYTES:
            raise GuardsmithError(f"{path} unpacks to more than {MAX_FILE_BYTES >> 30} GiB. Split it.")
        sheets = load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs store a wrong size
        found = [(s, *_find_header(list(islice(s.values, HEADER_WITHIN)), wanted)) for s in sheets]
        best = [entry for entry in found if entry[1] == max(matches for _, matches, _ in found)]
        if len(best) > 1 and best[0][1]:
            names = ", ".join(repr(sheet.title) for sheet, _, _ in best)
            raise GuardsmithError(f"{path} has data on several sheets ({names}). Save each as a file of its own.")
        sheet, _, start = best[0]
        yield from islice(sheet.values, start, None)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise GuardsmithError(f"{path} is not a readable xlsx file ({brief(error)}). Export it as CSV.") from error


def records(
    rows: Iterable[Cells], path: Path, wanted: Collection[str], ragged: bool = False
) -> Iterator[dict[str, Any]]:
    """Records from a header and the rows under it. Empty rows and repeats of the header are not data."""
    filled = (cells for cells in rows if any(cell is not None and str(cell).strip() for cell in cells))
    header = next(filled, [])
    names = [_name(cell) for cell in header]
    while names and not names[-1]:
        names.pop()
    if twice := next((name for name in names if name in wanted and names.count(name) > 1), None):
        raise GuardsmithError(f"{path} has two columns named {twice!r}. Rename or remove one.")
    short = []
    repeats = (header, [f"\ufeff{header[0]}", *header[1:]]) if len(names) > 1 else ()
    for row, cells in enumerate((cells for cells in filled if cells not in repeats), 1):
        if not ragged and any(cell.strip() for cell in cells[len(header) :]):
            raise GuardsmithError(
                f"{path}, row {row}: {len(cells)} fields under a header of {len(header)}. "
                "Put quotes around text that holds the separator."
            )
        if not ragged and len(cells) < len(names):
            short.append(row)
        yield {name: cells[index] if index < len(cells) else None for index, name in enumerate(names) if name}
    if short:
        warn(f"{path}, {list_rows(short)}: fewer fields than the header. The missing ones are read as empty.")


def list_rows(rows: Sequence[int]) -> str:
    more = f" and {len(rows) - 20} more" if len(rows) > 20 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:20]))}{more}"


def lines(text: str) -> Iterator[str]:
    """Lines with their ends. Unlike `splitlines`, lazy, and blind to separators that are ordinary text here."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+", text))


def _name(cell: Any) -> str:
    return "" if cell is None else fold(repair(str(cell)).lstrip("\ufeff"))


def _parse(text: str, delimiter: str, **options: Any) -> Iterator[list[str]]:
    return csv.reader(lines(text), delimiter=delimiter, **options)


def _find_header(head: Sequence[Cells], wanted: Collection[str]) -> tuple[int, int]:
    """How many wanted names the likeliest header holds, and its index. With none, it is the first widest row."""
    names = [{_name(cell) for cell in cells if len(str(cell)) < 200} - {""} for cells in head]
    known = [len(found.intersection(wanted)) for found in names]
    # Among rows with as many wanted names, a title of one cell loses, and otherwise the first wins.
    ranks = [(known[n], min(len(found), 2) if known[n] else len(found), -n) for n, found in enumerate(names)]
    matches, _, negated_index = max(ranks, default=(0, 0, 0))
    return matches, -negated_index


def _quotes_are_text(text: str, delimiter: str, start: int) -> bool:
    """Many TSV files have no quoting, and a quote that opens a field must not swallow the rows after it."""
    widths = [line.count(delimiter) for line in islice(lines(text), start, None) if line.strip()]
    if len(set(widths)) > 1 or '"' not in text:
        return False
    try:
        parsed = sum(any(map(str.strip, cells)) for cells in islice(_parse(text, delimiter, strict=True), start, None))
    except csv.Error:
        return True
    return delimiter == "\t" and parsed < len(widths)
