"""How well known each subject is, in four bins."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from wordfreq import zipf_frequency

from answerlens.errors import InputError
from answerlens.grading.literal import fold
from answerlens.io.progress import log
from answerlens.readers.spreadsheets import read_spreadsheet
from answerlens.recall.data.pageviews import fetch_page_views
from answerlens.recall.settings import CONTACT_VARIABLE

VIEW_EDGES = (1e4, 1e5, 1e6)
VIEW_BINS = ("<1e4", "1e4-1e5", "1e5-1e6", ">1e6")

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’_\s])\d{3}(\1\d{3})*")
_PLAIN = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_MISSING = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null")


def measure_popularity(
    subjects: Sequence[str], views: str | None, year: int | None, language: str, cache: str
) -> pd.DataFrame:
    """`popularity.tsv`, from a file of `views`, Wikipedia's of a `year`, or else word frequency."""
    if views:
        return by_file(subjects, views)
    if not year:
        return by_word_frequency(subjects, language)
    contact = os.environ.get(CONTACT_VARIABLE, "")
    fetched = fetch_page_views(subjects, year=year, contact=contact, cache=Path(cache))
    return by_views(subjects, fetched, f"Wikipedia page views in {year}")


def by_views(
    subjects: Sequence[str], views: Mapping[str, float | None], source: str
) -> pd.DataFrame:
    """Subjects in the paper's bins. One whose views are not known is left out, not put at zero."""
    found = {subject: count for subject in subjects if (count := views.get(subject)) is not None}
    log.info("%d of %d subjects have page views.", len(found), len(subjects))
    order = np.digitize(list(found.values()), VIEW_EDGES)
    return _table(list(found), list(found.values()), order, VIEW_BINS, source)


def by_word_frequency(subjects: Sequence[str], language: str) -> pd.DataFrame:
    """Quartiles of frequency in a language. Equal values stay together, so sizes may differ."""
    try:
        zipf = np.array([zipf_frequency(subject, language) for subject in subjects])
    except (LookupError, ValueError, ImportError) as error:
        raise InputError(
            f"recall.popularity.language: wordfreq cannot count '{language}' ({error}). Give a "
            'code such as ru, or for Chinese, Japanese and Korean run: pip install "wordfreq[cjk]"'
        ) from None
    if len(subjects) > 1 and np.mean(zipf == 0) > 0.9:
        log.warning("Few subjects are words of '%s'. Set `recall.popularity.language`.", language)
    order = np.digitize(zipf, np.quantile(zipf, [0.25, 0.5, 0.75]), right=True)
    names = [f"quartile {number}" for number in range(1, 5)]
    return _table(subjects, zipf.tolist(), order, names, "word frequency (a proxy)")


def by_file(subjects: Sequence[str], path: str | Path) -> pd.DataFrame:
    views: dict[str, float] = {}
    for place, row in read_spreadsheet(path, ["subject", "views"]):
        subject, text = row["subject"], row["views"]
        if text.lower() not in _MISSING:
            if not subject:
                raise InputError(f"{place}: the subject is empty.")
            count = _count(text, str(place))
            if views.setdefault(subject, count) != count:
                raise InputError(f"{place}: {subject} was listed before, with other views.")
    loosely = {fold(subject): count for subject, count in views.items()}
    found = {subject: views.get(subject, loosely.get(fold(subject))) for subject in subjects}
    if all(count is None for count in found.values()):
        raise InputError(f"{path}: it has none of the data's subjects, such as {subjects[0]}.")
    return by_views(subjects, found, "views (the user's file)")


def _count(text: str, place: str) -> float:
    if grouped := _GROUPED.fullmatch(text):
        if grouped[1] == "." and text.count(".") == 1:
            raise InputError(f"{place}: {text} may be thousands or a fraction. Write only digits.")
        return float(text.replace(grouped[1], ""))
    if not _PLAIN.fullmatch(text):
        raise InputError(f"{place}: views must be a number of 0 or more, not '{text}'.")
    return float(text.replace(",", "."))


def _table(
    subjects: Sequence[str],
    values: list[float],
    order: np.ndarray,
    names: Sequence[str],
    source: str,
) -> pd.DataFrame:
    bins = [names[index] for index in order]
    return pd.DataFrame(
        {"subject": subjects, "value": values, "bin": bins, "bin_order": order, "source": source}
    )
