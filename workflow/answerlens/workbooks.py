"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from answerlens.errors import InputError
from answerlens.rows import Place, Unreadable

MOST_WORKBOOK_BYTES = 200 * 10**6  # unpacked
# The built-in short dates and the system's long ones, which each computer shows in its own way,
# and months or days that are spelled in another language than English.
_LOCAL_DATE = re.compile(
    r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(F[48]00|x-sys\w+)\]|\[\$-(?!\w*09\]|en)[^]]+\].*(mmm|ddd)", re.I
)


def read_sheets(path: str | Path) -> dict[str, Iterator[tuple[Place, list[str]]]]:
    """The rows of each sheet that is not hidden, by its title."""
    import openpyxl  # slow to load, and most runs need none of it

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_WORKBOOK_BYTES:
                limit = f"{MOST_WORKBOOK_BYTES // 10**6} MB"
                raise InputError(f"{path}: it unpacks to over {limit}. Save it as CSV.")
        # openpyxl gives either a formula or its saved value.
        saved, typed = (openpyxl.load_workbook(path, data_only=only) for only in (True, False))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except zipfile.BadZipFile, KeyError, ValueError, SyntaxError:
        raise InputError(f"{path}: not an xlsx workbook, or one with a password.") from None
    return {
        sheet.title: _rows(f"{path}, sheet {sheet.title}, row", sheet, typed[sheet.title])
        for sheet in saved.worksheets
        if sheet.sheet_state == "visible"
    }


def _rows(within: str, saved: Any, typed: Any) -> Iterator[tuple[Place, list[str]]]:
    # A cell that is merged down its column counts in each row.
    merged = {
        (row, area.min_col): (area.min_row, area.min_col)
        for area in saved.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    # Formatting can stretch a sheet to a million empty rows.
    filled = {at for at, cell in typed._cells.items() if cell.value is not None}
    height, width = map(max, zip((0, 0), *chain(filled, merged), strict=True))
    for row in range(1, height + 1):
        cells = (merged.get((row, at), (row, at)) for at in range(1, width + 1))
        yield Place(within, row), [_shown(saved.cell(*at)) if at in filled else "" for at in cells]


def _shown(cell: Any) -> str:
    """The text of a cell into which something was typed."""
    value, style = cell.value, cell.number_format

    def unreadable(why: str) -> str:
        return Unreadable(f"cell {cell.coordinate} {why}")

    if cell.data_type == "e":
        return unreadable(f"holds {value}, a formula's error. Put the value there.")
    if value is None and cell.data_type == "n":
        return unreadable("has a formula with no saved value. Open it in a spreadsheet, and save.")
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    if style in ("General", "@") and isinstance(value, int | float) and value == int(value):
        return str(int(value))  # in full, where a narrow column would show 1.2E+11
    if _LOCAL_DATE.match(style):
        return unreadable("is a date whose text depends on the language. Type it as text.")
    try:
        if (text := _formatter()(style, value).strip()).strip("#") or not text:
            return text
    except ValueError, OverflowError:
        pass
    return unreadable(f"cannot be shown in its format {style}. Type it as text.")


@cache
def _formatter() -> Callable[[str, Any], str]:
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        from ssf import SSF
    # Its locales do not work with today's Babel.
    return SSF(locale_support=False, errors="raise").format
