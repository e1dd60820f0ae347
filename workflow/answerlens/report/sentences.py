"""Sentences made of lists, and of the cells of a table's row."""

import string
from collections.abc import Iterable
from typing import Any

import pandas as pd

from answerlens.framework.evidence import formatted


def listed(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = [*items] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def filled(sentence: str, row: pd.Series | dict[str, Any]) -> str:
    """`{x:.2f}` gives a number with its interval, `{x:lead}` says who is ahead, and
    `{x:fact|facts}` is a count with its noun. KeyError means that the row lacks a cell."""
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
    if layout == "lead":
        sure = row.get(f"{column}_low", 0) * row.get(f"{column}_high", 0) > 0
        verb = "leads" if value > 0 else "trails"
        return "ties" if value == 0 else verb if sure else f"{verb}, within the noise"
    return formatted(row, column, layout or (".0f" if value % 1 == 0 else ".3f"))
