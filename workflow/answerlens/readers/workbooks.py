"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import time
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from answerlens.errors import InputError
from answerlens.readers.rows import FORMULA_ERROR, Cell, Place, Unreadable

MOST_WORKBOOK_BYTES = 200 * 10**6  # unpacked
# The built-in short dates and the system's long ones, which each computer shows in its own way,
# and months or days that are spelled in another language than English.
_LOCAL_DATE = re.compile(
    r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(F[48]00|x-sys\w+)\]|\[\$-(?!\w*09\]|en)[^]]+\].*(mmm|ddd)", re.I
)
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # as Excel saves a carriage return
_PLACEHOLDERS = (0, time())
_AROUND_TEXT = re.compile(r'^[^;]*"[^;]*@|^[^;]*@[^;]*"')  # such as `"Dr. "@`


def read_sheets(path: str | Path) -> dict[str, Iterator[tuple[Place, list[str]]]]:
    """The rows of each sheet that is not hidden, by its title."""
    import openpyxl  # slow to load, and most runs need none of it

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_WORKBOOK_BYTES:
                limit = f"{MOST_WORKBOOK_BYTES // 10**6} MB"
                raise InputError(f"{path}: it unpacks to over {limit}. Save it as CSV.")
            # XlsxWriter saves 0 for each formula, and leaves it to the next program to calculate.
            uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        # openpyxl gives either a formula or its saved value.
        saved, typed = (openpyxl.load_workbook(path, data_only=only) for only in (True, False))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except zipfile.BadZipFile, KeyError, ValueError, SyntaxError:
        raise InputError(f"{path}: not an xlsx workbook, or one with a password.") from None
    return {
        sheet.title: _rows(
            f"{path}, sheet {sheet.title}, row", sheet, typed[sheet.title], uncalculated
        )
        for sheet in saved.worksheets
        if sheet.sheet_state == "visible"
    }


def _rows(
    within: str, saved: Any, typed: Any, uncalculated: bool
) -> Iterator[tuple[Place, list[str]]]:
    # A cell that is merged down its column counts in each row.
    merged = {
        (row, area.min_col): (area.min_row, area.min_col)
        for area in saved.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    # Formatting can stretch a sheet to a million empty rows.
    filled = {at for at, cell in typed._cells.items() if cell.value is not None}
    for at in filled if uncalculated else ():
        if typed.cell(*at).data_type == "f" and saved.cell(*at).value in _PLACEHOLDERS:
            saved.cell(*at).value = None
    height, width = map(max, zip((0, 0), *chain(filled, merged), strict=True))
    for row in range(1, height + 1):
        cells = (merged.get((row, at), (row, at)) for at in range(1, width + 1))
        yield Place(within, row), [_shown(saved.cell(*at)) if at in filled else "" for at in cells]


def _shown(cell: Any) -> str:
    """The text of a cell into which something was typed."""
    value, style = cell.value, cell.number_format

    def unreadable(why: str, stored: str | None = None) -> str:
        return Unreadable(f"cell {cell.coordinate} {why}", stored)

    if cell.data_type == "e" or FORMULA_ERROR.fullmatch(str(value).strip()):
        return unreadable(f"holds {value}, a formula's error. Put the value there.", value)
    if value is None and cell.data_type == "n":
        return unreadable("has a formula with no saved value. Open it in a spreadsheet, and save.")
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    if isinstance(value, str):
        value = _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value)
        value = re.sub(r"\r\n?", "\n", value)
        if not _AROUND_TEXT.search(style):
            return value
    if _LOCAL_DATE.match(style):
        return unreadable("is a date whose text depends on the language. Type it as text.")
    try:
        text = _formatted(value, style)
    except ValueError, OverflowError:
        return unreadable(f"cannot be shown in its format {style}. Type it as text.")
    return Cell(text, f"{value:.15g}") if isinstance(value, int | float) else text


def _formatted(value: Any, style: str) -> str:
    if isinstance(value, int | float):
        if style in ("General", "@") and value == int(value):
            return str(int(value))  # in full, where a narrow column would show 1.2E+11
        if value != int(value):  # spreadsheets round decimal digits, so 1.005 gives 1.01
            value *= 1 + 2**-51
    # ssf takes every bare dot in a date for the start of a second's fraction.
    style = re.sub(r"(?i)(?<=[dmy])\.(?=[dmy ;]|$)", r"\\.", style)
    if ";" not in style:  # openpyxl's copy of the built-in accounting format lacks them
        style = style.replace(")_(", ");_(")
    text = _formatter()(style, value).strip()
    if set(text) == {"#"}:
        raise ValueError("out of the format's range")
    return text


@cache
def _formatter() -> Callable[[str, Any], str]:
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        from ssf import SSF
    # Its locales do not work with today's Babel.
    return SSF(locale_support=False, errors="raise").format
