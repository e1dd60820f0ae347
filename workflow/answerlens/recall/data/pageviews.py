"""How often each subject's English Wikipedia article was read in a year."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, NonNegativeInt

from answerlens.errors import InputError
from answerlens.io.journal import Journal, read_journal
from answerlens.io.progress import Progress, log
from answerlens.recall.data.wikimedia import Wikimedia

TITLES_URL = "https://en.wikipedia.org/w/api.php"
VIEWS_URL = "https://wikimedia.org/api/rest_v1/metrics/pageviews/per-article"

FIRST_YEAR = 2016  # the counts begin in July 2015
TITLES_PER_REQUEST = 50
LONGEST_TITLES = 6000  # encoded characters; servers refuse an address of more than 8 kB
# No title holds these. Sent as they are, "A|B" would be two titles, and "C#" the article on C.
NOT_IN_TITLES = re.compile(r"[#|<>\[\]{}\x00-\x1f\x7f\ufffd]")

type Months = dict[str, NonNegativeInt]  # views by "01" to "12"; a month with no data is absent


class _Titles(BaseModel, strict=True):
    """A line of the cache: every title that a subject's article may have had in a year."""

    subject: str
    year: int
    titles: list[str]


class _Views(BaseModel, strict=True):
    """A line of the cache: a title's views in a year."""

    title: str
    year: int
    months: Months


def fetch_page_views(
    subjects: Sequence[str],
    *,
    year: int,
    contact: str,
    cache: Path,
    titles_url: str = TITLES_URL,
    views_url: str = VIEWS_URL,
) -> dict[str, int | None]:
    """Each subject's views by people, or None where it has no article with data for all the year.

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
    titles |= {subject: [] for subject in subjects if not _could_be_title(subject)}

    def uncounted() -> list[str]:
        needed = dict.fromkeys(title for subject in subjects for title in titles[subject])
        return [title for title in needed if title not in views]

    unresolved = [subject for subject in subjects if subject not in titles]
    if unresolved or uncounted():
        with Wikimedia(contact) as wikimedia:
            journal, query = Journal(cache), partial(_query, wikimedia, titles_url)
            progress = Progress("Finding Wikipedia articles", len(unresolved), "subjects")
            for batch in _batches(unresolved):
                found = _titles(query, batch, year)
                journal.append(*(_Titles(subject=s, year=year, titles=found[s]) for s in batch))
                titles |= found
                progress.advance(len(batch))
            wanted = uncounted()
            progress = Progress(f"Fetching page views of {year}", len(wanted), "titles")
            for title in wanted:
                views[title] = _monthly_views(wikimedia, views_url, title, year)
                journal.append(_Views(title=title, year=year, months=views[title]))
                progress.advance()

    counts = {subject: _total([views[title] for title in titles[subject]]) for subject in subjects}
    without = sum(not titles[subject] for subject in subjects)
    log.info(
        "Of %d subjects, %d have no article, and %d have one with no data for all of %d",
        len(subjects),
        without,
        list(counts.values()).count(None) - without,
        year,
    )
    return counts


def _total(titles: Sequence[Months]) -> int | None:
    """An article's views under all its titles. None if January has no data: it was written
    later, or had a title that is lost."""
    if not any("01" in months for months in titles):
        return None
    return sum(sum(months.values()) for months in titles)


def _read_cache(cache: Path, year: int) -> tuple[dict[str, list[str]], dict[str, Months]]:
    """What the cache has of a year: titles by subject, and views by title."""
    entries = [entry for entry in read_journal(cache, _entry) if entry and entry.year == year]
    titles = {entry.subject: entry.titles for entry in entries if isinstance(entry, _Titles)}
    return titles, {entry.title: entry.months for entry in entries if isinstance(entry, _Views)}


def _entry(record: dict[str, Any]) -> _Titles | _Views | None:
    match record:
        case {"subject": str(), "title": str() | None} | {"title": str(), "views": int()}:
            return None  # 0.1.0 wrote these, with no former titles, and with 0 for no data
    return (_Titles if "subject" in record else _Views).model_validate(record)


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


def _query[Found](
    wikimedia: Wikimedia,
    url: str,
    titles: Sequence[str],
    read: Callable[[dict[str, Any]], dict[str, Found]],
    **asked: str,
) -> Iterator[tuple[str, Found]]:
    """The items that `read` finds in each answer of the Action API, which may come in parts."""
    usual = {"action": "query", "maxlag": "5", "format": "json", "formatversion": "2"}
    for batch in _batches(titles):
        params = usual | asked | {"titles": "|".join(map(_as_sent, batch))}
        rest: dict[str, str] | None = {}
        while rest is not None:
            answer = wikimedia.get(url, params | rest)
            try:
                yield from read(answer.body["query"]).items()
            except LookupError, TypeError, AttributeError, ValueError:
                raise answer.unexpected() from None
            if rest == (rest := answer.body.get("continue")):
                raise answer.unexpected()


def _titles(
    query: Callable[..., Iterator[tuple[str, Any]]], subjects: list[str], year: int
) -> dict[str, list[str]]:
    """Every title that each subject's article may have had in the year, as views go by title.

    A renaming turns the old title into a redirect. So a redirect that has not changed since before
    the year was no title in it, and most of a well-known article's hundreds need no request.
    """

    def articles_in(answer: dict[str, Any]) -> dict[str, str | None]:
        return {subject: _article(_as_sent(subject), answer) for subject in subjects}

    def redirects_in(answer: dict[str, Any]) -> dict[str, str]:
        return {
            redirect["title"]: page["title"]
            for page in answer["pages"]
            for redirect in page.get("redirects", [])
            if not redirect.get("fragment")
        }

    def changes_in(answer: dict[str, Any]) -> dict[str, int]:
        return {
            page["title"]: int(revision["timestamp"][:4])
            for page in answer["pages"]
            for revision in page.get("revisions", [])
        }

    articles = dict(
        query(subjects, articles_in, redirects="1", prop="pageprops", ppprop="disambiguation")
    )
    titles = {article: [article] for article in articles.values() if article}
    listing = {"prop": "redirects", "rdprop": "title|fragment", "rdnamespace": "0"}
    redirects = dict(query(list(titles), redirects_in, **listing, rdlimit="max"))
    changed = dict(query(list(redirects), changes_in, prop="revisions", rvprop="timestamp"))
    for redirect, article in redirects.items():
        if changed.get(redirect, year) >= year:
            titles[article].append(redirect)
    return {subject: titles[article] if article else [] for subject, article in articles.items()}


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


def _monthly_views(wikimedia: Wikimedia, url: str, title: str, year: int) -> Months:
    article = quote(title.replace(" ", "_"), safe="")
    path = f"en.wikipedia/all-access/user/{article}/monthly/{year}0101/{year}1231"
    answer = wikimedia.get(f"{url.rstrip('/')}/{path}")
    # No data is a 404, and so is a wrong address. Only the text tells them apart.
    if answer.status == 404 and "do not have data" in str(answer.body.get("detail")):
        return {}
    try:
        return {month["timestamp"][4:6]: int(month["views"]) for month in answer.body["items"]}
    except KeyError, TypeError, ValueError:
        raise answer.unexpected() from None
