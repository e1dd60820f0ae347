"""The project's TSV tables, in which text comes back exactly as it went in."""

import csv
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from answerlens.errors import TooLittleData
from answerlens.io.files import writing
from answerlens.io.shipped import declarations

# These are never read as numbers or as missing: a subject may be "1984" or "None".
_OF_COMPARISONS = ("subset", "first_answer", "second_answer")
TEXT_COLUMNS = frozenset(
    ("model", "note", "file", "reason", "rule", "setting", "published", "ours", "control", "lens")
).union(_OF_COMPARISONS, *(study.get("text_columns", ()) for study in declarations().values()))

# A spreadsheet runs a cell that starts like a formula, but shows it as text after a quote mark.
_FORMULA = r"'*[=+\-@\t\r]"


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    guarded = {
        name: table[name].str.replace(f"^(?={_FORMULA})", "'", regex=True)
        for name in TEXT_COLUMNS.intersection(table.columns)
        if table[name].notna().any()
    }
    flags = {name: table[name].astype(int) for name in table.select_dtypes(bool)}
    # The csv module leaves a carriage return unquoted, and readers would end the row there.
    returns = any(column.str.contains("\r").any() for column in guarded.values())
    with writing(path) as partial:
        table.assign(**guarded, **flags).to_csv(
            partial,
            sep="\t",
            index=False,
            float_format="%.8g",
            lineterminator="\n",
            quoting=csv.QUOTE_NONNUMERIC if returns else csv.QUOTE_MINIMAL,
        )


def read_table(path: str | Path) -> pd.DataFrame:
    columns = pd.read_csv(path, sep="\t", nrows=0).columns
    text = TEXT_COLUMNS.intersection(columns)
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values={name: [""] for name in columns if name not in text},
        skip_blank_lines=False,
    )
    return table.assign(
        **{name: table[name].str.replace(f"^'(?={_FORMULA})", "", regex=True) for name in text}
    )


def join_tables(paths: Iterable[str | Path]) -> pd.DataFrame:
    """The files' tables, one under another. Whole numbers stay whole beside a row of notes."""
    return pd.concat([read_table(path).convert_dtypes() for path in paths], ignore_index=True)


def or_note(analysis: Callable[..., pd.DataFrame], *arguments: Any) -> pd.DataFrame:
    """The analysis's table, or a table of one `note` that says why there is none."""
    try:
        return analysis(*arguments)
    except TooLittleData as reason:
        return pd.DataFrame({"note": [str(reason)]})


def labelled(table: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    """The table with a constant column for each label, in front."""
    return table.assign(**labels)[[*labels, *table.columns]]


def write_results(tables: Mapping[str, pd.DataFrame], paths: Iterable[str], model: str) -> None:
    """Writes one model's tables, each to the path that bears its name."""
    for path in paths:
        write_table(labelled(tables[Path(path).stem], model=model), path)


def shard_of(table: pd.DataFrame, unit: str, shard: int, shards: int) -> pd.DataFrame:
    """One shard's rows. No `unit` is split, and neighbours stay together for their prefixes."""
    codes, names = pd.factorize(table[unit])
    return table[codes * shards // len(names) == shard]
