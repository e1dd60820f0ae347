"""Flat tables that users write, as CSV, TSV or xlsx, and as spreadsheets really save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from answerlens.errors import InputError
from answerlens.io.files import MOST_BYTES, WORKBOOK_SUFFIXES, read_text, tidy
from answerlens.io.progress import log
from answerlens.readers.columns import Columns, plain
from answerlens.readers.rows import FORMULA_ERROR, Cell, Place, Row, Unreadable
from answerlens.readers.workbooks import read_sheets

SEPARATORS = "\t,;|"
MOST_ROWS_ABOVE_HEADER = 20
# These are read as they are stored, since a format may round them and #N/A means "not known".
NUMERIC_COLUMNS = ("views",)
_CODE_FENCE = re.compile(r"\A```\w*(\n.*)^```\s*\Z", re.S | re.M)  # around a pasted table
_OPEN_QUOTE = Unreadable(
    "a double quote is not closed where its cell ends. "
    'Inside a quoted cell, write each one twice ("").'
)
_BEYOND = (
    "a cell lies beyond the last column. Give its column a name, or put a text that holds the "
    "separator in double quotes."
)
_TEXT_FORMULA = re.compile(r'="((?:[^"]|"")*)"')  # which keeps the zero of 02134 in a spreadsheet
# Stands for the empty last cell of a row in which a separator may be part of a text.
_PUSHED_OUT = Cell("")

Lines = Iterator[tuple[Place, list[str]]]


def read_spreadsheet(path: str | Path, names: Sequence[str]) -> Iterator[tuple[str, dict]]:
    """Each row's place, and its cells by column. A faulty row is an error."""
    for row in spreadsheet_rows(path, Columns([names], names)):
        if row.fault:
            raise InputError(f"{row.place}: {row.fault}")
        yield str(row.place), row.value


def spreadsheet_rows(path: str | Path, columns: Columns) -> Iterator[Row]:
    """The rows under the header, which is the first row that has the columns of a layout. The
    header shows which separator, or which sheet, is in use."""
    workbook = Path(path).suffix.lower() in WORKBOOK_SUFFIXES
    tables = read_sheets(path) if workbook else _separations(path)
    tops = {name: list(islice(lines, MOST_ROWS_ABOVE_HEADER + 1)) for name, lines in tables.items()}
    for layout in columns.layouts:
        headers: dict[str, int] = {}
        for name, top in tops.items():
            for at, (_, cells) in enumerate(top):
                if set(layout) <= set(columns.sources([plain(cell) for cell in cells])):
                    headers.setdefault(name, at)
        if workbook and len(headers) > 1:
            sheets = ", ".join(headers)
            raise InputError(
                f"{path}: the sheets {sheets} all hold such a table. Hide all but one."
            )
        if headers:
            name = max(headers, key=lambda name: len(tops[name][headers[name]][1]))
            header, *rest = tops[name][headers[name] :]
            return _under(*header, chain(rest, tables[name]), columns)
    if likeliest := _likeliest_header(
        [[cells for _, cells in top] for top in tops.values()], columns
    ):
        raise columns.explain_missing(path, likeliest)
    raise InputError(f"{path}: found no header with the columns {', '.join(columns.layouts[0])}.")


def _likeliest_header(tops: list[list[list[str]]], columns: Columns) -> list[str]:
    """The row with the most of our names, and of those the one with the most like rows below."""

    def likeness(rows: list[list[str]]) -> tuple[int, int, int]:
        known = len(columns.sources([plain(cell) for cell in rows[0]]))
        filled = [sum(map(bool, row)) for row in rows if len(row) == len(rows[0])]
        return known, sum(1 < count <= filled[0] for count in filled), filled[0]

    return max((top[at:] for top in tops for at in range(len(top))), key=likeness, default=[[]])[0]


def _under(top: Place, cells: list[str], lines: Lines, columns: Columns) -> Iterator[Row]:
    header = [plain(cell) for cell in cells]
    sources = columns.sources(header)
    if twice := [heading for heading in sources.values() if header.count(heading) > 1]:
        raise InputError(f"{top}: the column '{twice[0]}' appears twice.")
    if unused := [heading for heading in header if heading and heading not in sources.values()]:
        log.info("%s: these columns are not used: %s", top, ", ".join(unused))
    positions = {name: header.index(heading) for name, heading in sources.items()}
    named = max(index for index, heading in enumerate(header) if heading) + 1
    for place, raw in lines:
        if _OPEN_QUOTE in raw and len(raw) != len(header):
            raise InputError(f"{place}: {_OPEN_QUOTE}")  # where the next row starts is unknown
        used = {name: raw[at] if at < len(raw) else "" for name, at in positions.items()}
        for name in NUMERIC_COLUMNS:
            if isinstance(cell := used.get(name), Cell) and cell.stored:
                used[name] = cell.stored
        row = {name: tidy(cell.strip("\ufeff")) for name, cell in used.items()}
        faults = [
            *(cell for cell in used.values() if isinstance(cell, Unreadable)),
            *(_BEYOND for cell in raw[named:] if cell.strip()),
            *(_BEYOND for cell in raw[len(header) :] if cell is _PUSHED_OUT and raw[named - 1]),
            *(
                f"{name}: {cell} is a formula's error. Put the value there."
                for name, cell in row.items()
                if name not in NUMERIC_COLUMNS and FORMULA_ERROR.fullmatch(cell)
            ),
        ]
        if faults:
            yield Row(place, row, faults[0])
        elif any(row.values()) and any(plain(row[name]) != sources[name] for name in row):
            yield Row(place, row)


def _without_formula(cell: str) -> str:
    found = _TEXT_FORMULA.fullmatch(cell)
    return found[1].replace('""', '"') if found else cell


def _divides_a_text(line: str, separator: str) -> bool:
    """Whether a separator outside quotes looks like that of "Washington, D.C." or "1,000"."""
    bare = re.sub(r'"[^"]*"', "x", line).rstrip(f"{separator} \n")
    if separator == "," and re.search(r",\d{1,3},\d{3}(?!\d)", f",{bare}"):
        return True
    return 0 < bare.count(f"{separator} ") < bare.count(separator)


def _separations(path: str | Path) -> Mapping[str, Lines]:
    """The file as each separator would divide it."""
    lines = io.StringIO(_CODE_FENCE.sub(r"\1", read_text(path))).readlines()
    csv.field_size_limit(MOST_BYTES)

    def record(start: int, separator: str) -> tuple[list[str], int]:
        """The cells of the row that begins at a line, and its number of lines."""
        following = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            # A typed cell may begin with a quotation, and a quoted one be followed by spaces.
            return [
                _OPEN_QUOTE if cell.count('"') % 2 else re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell)
                for cell in lines[start].split(separator)
            ], 1

    def rows(separator: str) -> Lines:
        start = 0
        while start < len(lines):
            cells, count = record(start, separator)
            if cells[-1:] == [""] and _divides_a_text(lines[start], separator):
                cells[-1] = _PUSHED_OUT
            yield Place(f"{path}, line", start + 1), list(map(_without_formula, cells))
            start += count

    return {separator: rows(separator) for separator in SEPARATORS}
