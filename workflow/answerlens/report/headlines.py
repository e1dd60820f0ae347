"""The summary's sentences, made from the results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import pandas as pd

from answerlens.errors import TooLittleData
from answerlens.framework.declared import Headline, Rivals
from answerlens.framework.evidence import Evidence, formatted
from answerlens.framework.study import Study
from answerlens.report.glossary import Glossary
from answerlens.report.sentences import filled, listed
from answerlens.report.verdicts import VERDICTS

MOST_RIVALS = 3  # that a sentence names


def headline_sentences(headline: Headline, evidence: Evidence, glossary: Glossary) -> Iterator[str]:
    """A headline's sentences on one model. A row that is missing or lacks a cell gives none."""
    with suppress(TooLittleData):
        rows = evidence.rows(headline.table, **headline.row)
        for _, row in rows.head(len(rows) if headline.every else 1).iterrows():
            with suppress(KeyError):
                text = filled(headline.text, row)
                for column, sentence in headline.also.items():
                    text += f" {filled(sentence, row)}" if row[column] else ""
                if rivals := headline.rivals:
                    same = {column: row[column] for column in rivals.same}
                    text += _standing(
                        row, evidence.rows(headline.table, **same), rivals, glossary.name(rivals.by)
                    )
                yield text


def _standing(row: pd.Series, field: pd.DataFrame, rivals: Rivals, measure: str) -> str:
    """The rivals that beat a row, or else the best of them."""
    ranked = field.drop(row.name).dropna(subset=rivals.by).sort_values(rivals.by, ascending=False)
    ahead = (ranked[rivals.by] > row[rivals.by]).sum()
    names = [
        f"{filled(rivals.name, rival)} at {formatted(rival, rivals.by)}"
        for _, rival in ranked.head(min(ahead, MOST_RIVALS) or 1).iterrows()
    ]
    if not ahead:
        return "".join(f" The best rival in {measure} is {name}." for name in names)
    return f" In {measure} it trails {listed(names + ['others'] * int(ahead > MOST_RIVALS))}."


def tally(verdicts: Iterable[str]) -> str:
    """Such as "2 hold and 1 is inconclusive"."""
    counts = Counter(verdicts)
    return listed(
        f"{counts[verdict]} {verbs[counts[verdict] != 1]}"
        for verdict, verbs in VERDICTS.items()
        if counts[verdict]
    )


def size(tables: Mapping[str, pd.DataFrame]) -> str:
    """How much data a study's selection left, such as "6 relations and 240 facts"."""
    if "selection" not in tables:
        return ""
    left = (
        tables["selection"]
        .select_dtypes("number")
        .drop(columns="removed")
        .ffill()
        .iloc[-1]
        .dropna()
    )
    # A unit that groups nothing may not be in the data at all, as with questions without passages.
    left = left.drop_duplicates(keep="last")
    return listed(f"{n:,.0f} {unit[:-1] if n == 1 else unit}" for unit, n in left.items())


def scope(study: Study) -> str:
    """A sentence on how near the run is to the paper's, in a study that follows one."""
    if not (published := study.published()):
        return ""
    sources = {study.settings.models[model].source for model in study.models}
    differences = {
        "models that the paper did not use": sources - published.keys(),
        "other data": study.own.data != [study.declared.paper_data],
        "a sample of the data": getattr(study.own, "limit", None),
    }
    if found := [name for name, differs in differences.items() if differs]:
        return (
            f"This run has {listed(found)}. It shows whether the claims carry over, and "
            "neither confirms nor refutes the paper's own results."
        )
    return "This run has the paper's models and data set. Its settings stand at the end."
