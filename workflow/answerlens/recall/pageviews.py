"""How often each subject's English Wikipedia article was read in a year."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from answerlens.errors import InputError
from answerlens.journal import Journal, read_journal
from answerlens.progress import Progress, log
from answerlens.recall.wikimedia import Wikimedia

TITLES_URL = "https://en.wikipedia.org/w/api.php"
VIEWS_URL = "https://wikimedia.org/api/rest_v1/metrics/pageviews/per-article"

FIRST_YEAR = 2016  # the counts begin in July 2015
TITLES_PER_REQUEST = 50
LONGEST_TITLES = 6000  # encoded characters; servers refuse an address of more than 8 kB
# No title holds these. Sent as they are, "A|B" would be two titles, and "C#" the article on C.
NOT_IN_TITLES = re.compile(r"[#|<>\[\]{}\x00-\x1f\x7f\ufffd]")


def fetch_page_views(
    subjects: Sequence[str],
    *,
    year: int,
    contact: str,
    cache: Path,
    titles_url: str = TITLES_URL,
    views_url: str = VIEWS_URL,
) -> dict[str, int | None]:
    """Each subject's views by people, or None where it has no article of its own.

    Whatever is fetched goes into `cache` at once, and is never fetched again. A failure raises
    InputError: it is neither 0 nor None.
    """
    last_year = datetime.now(UTC).year - 1
    if not FIRST_YEAR <= year <= last_year:
        raise InputError(
            f"Page views do not cover all of {year}. Choose from {FIRST_YEAR} to {last_year}."
        )
    subjects = list(dict.fromkeys(subjects))
    titles, views = _read_cache(cache, year)
    titles |= {subject: None for subject in subjects if not _could_be_title(subject)}

    def uncounted() -> list[str]:
        articles = dict.fromkeys(titles.get(subject) for subject in subjects)
        return [title for title in articles if title is not None and title not in views]

    unresolved = [subject for subject in subjects if subject not in titles]
    if unresolved or uncounted():
        with Wikimedia(contact) as wikimedia:
            journal = Journal(cache)
            progress = Progress("Finding Wikipedia articles", len(unresolved), "subjects")
            for batch in _batches(unresolved):
                found = _resolve(wikimedia, titles_url, batch)
                journal.append(*({"subject": s, "title": title} for s, title in found.items()))
                titles |= found
                progress.advance(len(batch))
            articles = uncounted()
            progress = Progress(f"Fetching page views of {year}", len(articles), "articles")
            for title in articles:
                views[title] = _count_views(wikimedia, views_url, title, year)
                journal.append({"title": title, "year": year, "views": views[title]})
                progress.advance()

    counts = {s: None if (article := titles[s]) is None else views[article] for s in subjects}
    values = list(counts.values())
    log.info(
        "Of %d subjects, %d have no article, and %d have one with no views in %d",
        len(values),
        values.count(None),
        values.count(0),
        year,
    )
    return counts


def _read_cache(cache: Path, year: int) -> tuple[dict[str, str | None], dict[str, int]]:
    """Titles by subject, and this year's views by title."""
    titles, views = {}, {}
    for record in read_journal(cache, _checked):
        if "subject" in record:
            titles[record["subject"]] = record["title"]
        elif record["year"] == year:
            views[record["title"]] = record["views"]
    return titles, views


def _checked(record: dict[str, Any]) -> dict[str, Any]:
    match record:
        case {"subject": str(), "title": str() | None}:
            return record
        case {"title": str(), "year": int(), "views": int(n)} if n >= 0 and "subject" not in record:
            return record
    raise ValueError('expected "subject" and "title", or "title", "year" and "views"')


def _as_sent(subject: str) -> str:
    # MediaWiki would compose the characters itself, and then name the title in another encoding.
    return unicodedata.normalize("NFC", " ".join(subject.split()))


def _could_be_title(subject: str) -> bool:
    text = _as_sent(subject)
    return 0 < len(text.encode()) <= 255 and not NOT_IN_TITLES.search(text)


def _batches(subjects: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for subject in subjects:
        added = len(quote(f"{_as_sent(subject)}|", safe=""))
        if len(batch) == TITLES_PER_REQUEST or length + added > LONGEST_TITLES:
            yield batch
            batch, length = [], 0
        batch.append(subject)
        length += added
    if batch:
        yield batch


def _resolve(wikimedia: Wikimedia, url: str, subjects: list[str]) -> dict[str, str | None]:
    """The title of each subject's article. Views are counted by title, redirects apart."""
    params = {
        "action": "query",
        "titles": "|".join(map(_as_sent, subjects)),
        "redirects": "1",
        "prop": "pageprops",
        "ppprop": "disambiguation",
        "maxlag": "5",
        "format": "json",
        "formatversion": "2",
    }
    answer = wikimedia.get(url, params)
    try:
        return {subject: _article(_as_sent(subject), answer.body["query"]) for subject in subjects}
    except KeyError, TypeError, AttributeError:
        raise answer.unexpected() from None


def _article(title: str, query: dict[str, Any]) -> str | None:
    """Follows a title through an answer. Raises KeyError if the answer does not account for it."""
    title = {step["from"]: step["to"] for step in query.get("normalized", [])}.get(title, title)
    redirects = {step["from"]: step for step in query.get("redirects", [])}
    visited = set()
    while step := redirects.get(title):
        # A song that leads to a section of its singer's article does not have the singer's readers.
        if title in visited or step.get("tofragment") or step.get("tointerwiki"):
            return None
        visited.add(title)
        title = step["to"]
    if any(link["title"] == title for link in query.get("interwiki", [])):
        return None
    page = {page["title"]: page for page in query["pages"]}[title]
    if page.get("missing") or page.get("invalid") or page["ns"] != 0:
        return None
    return None if "disambiguation" in page.get("pageprops", {}) else title


def _count_views(wikimedia: Wikimedia, url: str, title: str, year: int) -> int:
    article = quote(title.replace(" ", "_"), safe="")
    path = f"en.wikipedia/all-access/user/{article}/monthly/{year}0101/{year}1231"
    answer = wikimedia.get(f"{url.rstrip('/')}/{path}")
    # No views is a 404, and so is a wrong address. Only the text tells them apart.
    if answer.status == 404 and "do not have data" in str(answer.body.get("detail")):
        return 0
    try:
        return sum(int(month["views"]) for month in answer.body["items"])
    except KeyError, TypeError, ValueError:
        raise answer.unexpected() from None
