"""Sentences made of lists, and of the cells of a table's row."""

import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from answerlens.framework.evidence import formatted

CHANCE = 0.5


def listed(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = [*items] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def without_folders(value: Any) -> Any:
    """A setting with each absolute path cut to its last part, as the report gets shared."""
    if isinstance(value, dict):
        return {key: without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(without_folders, value))
    is_path = isinstance(value, str) and re.fullmatch("/.+/.*", value)
    return f"…/{Path(value).name}" if is_path else value


def filled(sentence: str, row: pd.Series | dict[str, Any]) -> str:
    """`{x:.2f}` gives a number with its interval, `{x:lead}` says who is ahead, `{x:chance}` on
    which side of chance it is, and `{x:fact|facts}` is a count with its noun. KeyError means that
    the row lacks a cell."""
    return "".join(
        words + (_field(row, column, layout or "") if column else "")
        for words, column, layout, _ in string.Formatter().parse(sentence)
    )


def _field(row: pd.Series | dict[str, Any], column: str, layout: str) -> str:
    if pd.isna(value := row[column]):
        raise KeyError(column)
    if isinstance(value, str):
        return value
    if "|" in layout:
        return f"{value:.0f} {layout.split('|')[int(value != 1)]}"
    if layout == "chance":
        if row.get(f"{column}_low", CHANCE) > CHANCE:
            return "above chance"
        below = row.get(f"{column}_high", CHANCE) < CHANCE
        return "below chance" if below else "not clearly apart from chance"
    if layout == "lead":
        sure = row.get(f"{column}_low", 0) * row.get(f"{column}_high", 0) > 0
        verb = "leads" if value > 0 else "trails"
        return "ties" if value == 0 else verb if sure else f"{verb}, within the noise"
    return formatted(row, column, layout or (".0f" if value % 1 == 0 else ".3f"))
