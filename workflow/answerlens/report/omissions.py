"""The report's sentences on what a run left out, and on the results that its data cannot give."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from answerlens.framework.declared import Declared
from answerlens.report.sentences import filled


def unusable_rows(study: str, left_out: pd.DataFrame | dict) -> list[str]:
    """How many rows of each data file could not be read, and where they are listed."""
    listed = f"{study}/tables/left_out.tsv lists each with its line and reason"
    return [
        f"{Path(file).name}: {count} unusable {'row' if count == 1 else 'rows'}. {listed}."
        for file, count in Counter(left_out["file"]).items()
    ]


def counted_omissions(tables: Iterable[pd.DataFrame], declared: Declared) -> list[str]:
    """A sentence for each of the tables' counts of what was left out."""
    lines = [
        filled(sentence, row)
        for table in tables
        for row in table.to_dict("records")
        if all(row.get(column, total) == total for column, total in declared.total_rows.items())
        for column, sentence in declared.omissions.items()
        if pd.notna(row.get(column)) and row[column]
    ]
    return list(dict.fromkeys(lines))


def notes(tables: Iterable[tuple[str, pd.DataFrame]]) -> list[str]:
    """Each note on why a result is missing, with the names of the tables that have it."""
    names: dict[tuple[str, str], dict[str, None]] = {}
    for name, table in tables:
        for row in table[table["note"] != ""].to_dict("records") if "note" in table else []:
            names.setdefault((row["model"], row["note"]), {})[name] = None
    return [f"{model}: {note} ({'; '.join(own)})" for (model, note), own in names.items()]
