"""What each file format hands to the reader: rows, each with its place."""

from typing import Any, NamedTuple, Self

import regex

# Each language has its own names for them, such as #VALUE!, #WERT! and #ЗНАЧ!.
FORMULA_ERROR = regex.compile(r"#(\p{Lu}[\p{Lu}/_0]{2,}[!?]|N/A|NV|Н/Д|GETTING_DATA)|Err:5\d\d")


class Place(NamedTuple):
    """Where a row stands. As text, it reads like `facts.csv, line 12`."""

    within: str  # such as `facts.csv, line`
    line: int

    def __str__(self) -> str:
        return f"{self.within} {self.line}"


class Row(NamedTuple):
    place: Place
    value: Any  # a mapping, unless the file is faulty
    fault: str = ""  # why the row cannot be used


class Cell(str):
    """A cell's text as it is shown. `stored` is the value behind it, where that differs."""

    stored: str | None

    def __new__(cls, text: str, stored: str | None = None) -> Self:
        cell = super().__new__(cls, text)
        cell.stored = stored
        return cell


class Unreadable(Cell):
    """Stands in for a cell whose text cannot be known, and says why."""
