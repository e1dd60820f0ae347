"""What each file format hands to the reader: rows, each with its place."""

from typing import Any, NamedTuple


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


class Unreadable(str):
    """Stands in for a cell whose text cannot be known, and says why."""
