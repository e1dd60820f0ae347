"""Flat tables that users write, as CSV, TSV or xlsx, and as spreadsheets really save them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from answerlens.errors import InputError
from answerlens.files import MOST_BYTES, read_text, tidy
from answerlens.progress import log

SEPARATORS = "\t,;|"
MOST_ROWS_ABOVE_HEADER = 20
MOST_WORKBOOK_BYTES = 200 * 10**6  # unpacked
SYNONYMS = {"paragraph": "passage", "context": "passage", "alias": "aliases"}
_FAILED_FORMULA = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")

Rows = Iterator[tuple[str, list[str]]]  # where each row stands, and its cells


def column_name(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", heading.strip(" \t\r\n\xa0\ufeff\"'*:").lower())
    return SYNONYMS.get(name, name)


def read_spreadsheet(
    path: str | Path, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's cells by column, after the words that say where the row stands.

    The header is the first row that names all of `required`. It shows which separator is in use.
    """
    workbook = Path(path).suffix.lower() in (".xlsx", ".xlsm")
    headers, seen = {}, []
    for name, rows in (_sheets(path) if workbook else _separations(path)).items():
        with suppress(InputError):  # another separator may read the top without fault
            for place, cells in islice(rows, MOST_ROWS_ABOVE_HEADER + 1):
                seen.append(header := [column_name(cell) for cell in cells])
                if set(required) <= set(header):
                    headers[name] = (place, header, rows)
                    break
    if not headers:
        nearest = max(seen, key=lambda header: len(set(required) & set(header)), default=[])
        lacking = [name for name in required if name not in nearest]
        raise InputError(
            f"{path}: found no header with the columns {', '.join(required)}."
            + (f" The nearest lacks {', '.join(lacking)}." if lacking != list(required) else "")
        )
    if workbook and len(headers) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(headers)} all hold such a table. Keep one."
        )
    return _under(*max(headers.values(), key=lambda found: len(found[1])), [*required, *optional])


def _under(
    top: str, header: list[str], rows: Rows, columns: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    if twice := [name for name in columns if header.count(name) > 1]:
        raise InputError(f"{top}: the column '{twice[0]}' appears twice.")
    if unused := [name for name in header if name and name not in columns]:
        log.info("%s: these columns are not used: %s", top, ", ".join(unused))
    named = max(index for index, name in enumerate(header) if name) + 1
    for place, raw in rows:
        cells = [tidy(cell.strip("\ufeff")) for cell in raw]
        if any(cells[named:]):
            raise InputError(
                f"{place}: a cell lies beyond the last column. Give its column a name, or put a "
                "text that holds the separator in double quotes."
            )
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name in columns}
        if any(row.values()) and any(column_name(cell) != name for name, cell in row.items()):
            yield place, dict.fromkeys(columns, "") | row


def _separations(path: str | Path) -> Mapping[str, Rows]:
    """The file as each separator would divide it."""
    lines = io.StringIO(read_text(path)).readlines()
    csv.field_size_limit(MOST_BYTES)

    def record(start: int, separator: str) -> tuple[list[str], int]:
        """With its number of lines."""
        following = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            cells = lines[start].split(separator)
            # A typed cell may begin with a quotation, and a quoted one be followed by spaces.
            if any(cell.count('"') % 2 for cell in cells):
                raise InputError(
                    f"{path}, line {start + 1}: a double quote is not closed where its cell ends. "
                    'Inside a quoted cell, write each one twice ("").'
                ) from None
            return [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in cells], 1

    def rows(separator: str) -> Rows:
        start = 0
        while start < len(lines):
            cells, count = record(start, separator)
            yield f"{path}, line {start + 1}", cells
            start += count

    return {separator: rows(separator) for separator in SEPARATORS}


def _sheets(path: str | Path) -> Mapping[str, Rows]:
    import openpyxl  # slow to load, and most runs need none of it

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_WORKBOOK_BYTES:
                limit = f"{MOST_WORKBOOK_BYTES // 10**6} MB"
                raise InputError(f"{path}: it unpacks to over {limit}. Save it as CSV.")
        book = openpyxl.load_workbook(path, data_only=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except zipfile.BadZipFile, KeyError, ValueError, SyntaxError:
        raise InputError(f"{path}: not an xlsx workbook, or one with a password.") from None

    def rows(sheet: Any) -> Rows:
        # A cell that is merged down its column counts in each row.
        merged = {
            (row, area.min_col): sheet.cell(area.min_row, area.min_col).value
            for area in sheet.merged_cells.ranges
            for row in range(area.min_row, area.max_row + 1)
        }
        # Formatting can stretch a sheet to a million empty rows.
        filled = [at for at, cell in sheet._cells.items() if cell.value is not None]
        height, width = map(max, zip((0, 0), *chain(filled, merged), strict=True))
        for row in range(1, height + 1):
            place = f"{path}, sheet {sheet.title}, row {row}"
            cells = (merged.get((row, at), sheet.cell(row, at).value) for at in range(1, width + 1))
            yield place, list(map(_as_text, cells))

    return {sheet.title: rows(sheet) for sheet in book.worksheets}


def _as_text(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def refuse_failed_formulas(place: str, cells: Iterable[str]) -> None:
    for cell in filter(_FAILED_FORMULA.fullmatch, cells):
        raise InputError(f"{place}: {cell} is a formula's error. Put the value there.")
