"""The report's sentences on what a run left out, and on the results that its data cannot give."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

# By a column of any table: what to say of each row where it is neither 0 nor empty.
COUNTS = {
    "too_long": "{model}: {too_long:.0f} questions, as they exceed its context.",
    "same_token": "{model}: of the “{queries}” pairs, {same_token:.0f} whose Fail. and Hal. "
    "tokens are equal.",
    "omitted": "{model}: from Table 2's “{queries}” rows, relations with under 10 pairs: "
    "{omitted}.",
    "filtered": "{model}: {filtered} queries that are neither clearly right nor wrong.",
    "labels_differ": "{model}: the paper's plain rule grades {labels_differ} of {queries} queries "
    "otherwise. Its labels are used only under the paper's protocol.",
    "no_popularity": "{model}: from the results on popularity, {no_popularity:.0f} facts whose "
    "subject's is not known.",
}
NO_PAIRS = (
    "{model} has no pairs, as {why}. Tables 1 and 2, Figures 2 to 8, the ROC curves, Table 3's "
    "balanced rows and the claims on them need pairs. Table 3's rows on all queries, the detector "
    "and Figure 9 with its claim do not."
)


def missing_pairs(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """For each model that knows no fact: why, and which results are possible."""
    if "known_facts" not in tables:
        return []
    reasons = {True: "each fact has one prompt", False: "no fact has a correct and a wrong query"}
    return [
        NO_PAIRS.format(model=row.model, why=reasons[row.facts == row.queries])
        for row in tables["known_facts"].query("relation == 'all' and known == 0").itertuples()
    ]


def unusable_rows(study: str, left_out: pd.DataFrame) -> list[str]:
    """How many rows of each data file could not be read, and where they are listed."""
    listed = f"{study}/tables/left_out.tsv lists each with its line and reason"
    return [
        f"{Path(str(file)).name}: {count} unusable {'row' if count == 1 else 'rows'}. {listed}."
        for file, count in left_out["file"].value_counts(sort=False).items()
    ]


def counted_omissions(tables: Iterable[pd.DataFrame]) -> list[str]:
    """A sentence for each of the tables' counts of what was left out."""
    lines = [
        COUNTS[column].format(**row)
        for table in tables
        for row in table.to_dict("records")
        for column in COUNTS
        if row.get("relation", "all") == "all" and pd.notna(row.get(column)) and row[column]
    ]
    return list(dict.fromkeys(lines))


def notes(tables: Iterable[tuple[str, pd.DataFrame]]) -> list[str]:
    """Each note on why a result is missing, with the names of the tables that have it."""
    names: dict[tuple[str, str], dict[str, None]] = {}
    for name, table in tables:
        for row in table[table["note"] != ""].to_dict("records") if "note" in table else []:
            names.setdefault((row["model"], row["note"]), {})[name] = None
    return [f"{model}, {', '.join(own)}: {note}" for (model, note), own in names.items()]
