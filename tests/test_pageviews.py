import json
import re
import time
import unicodedata
from email.utils import formatdate
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from answerlens.errors import InputError
from answerlens.recall.data import wikimedia
from answerlens.recall.data.pageviews import fetch_page_views
from answerlens.recall.data.popularity import by_views
from scripted_server import Response, ScriptedServer

CONTACT = "reader@example.org"
TOWNS = [f"Town {number}" for number in range(51)]
# Views in each month of 2023. Every other year has no data.
MONTHLY = {
    "Paris": 1000,
    "C": 900,
    "AC/DC": 800,
    "Who Are You?": 70,
    "100% Pure": 60,
    "AT&T": 50,
    "C++": 40,
    "Zürich": 30,
    "Москва": 20,
    "Mercury": 10,
    "Help:Contents": 5,
    "City of Light": 1,
    **dict.fromkeys(TOWNS, 2),
    "Unread": 0,
    # By month, where None is no data. Renamed in July, after 2023, and twice; and a new article.
    "Astana": [3] * 6 + [500] * 6,
    "Nur-Sultan": [500] * 6 + [7] * 6,
    "Akmola": 1,
    "Eswatini": [None] * 12,
    "Swaziland": 200,
    "Third": [None] * 8 + [10] * 4,
    "Second": [None] * 4 + [10] * 4 + [None] * 4,
    "First": [10] * 4 + [None] * 8,
    "Newcomer": [None] * 11 + [4000],
    "Left Bank": 9,
}
REDIRECTS = {
    "City of Light": "Paris",
    "Lutetia": "City of Light",
    "Left Bank": "Paris#Districts",
    "Gone": "Deleted",
    "Ping": "Pong",
    "Pong": "Ping",
    "Akmola": "Astana",
    "Nur-Sultan": "Astana",
    "Swaziland": "Eswatini",
    "First": "Third",
    "Second": "Third",
}
# The year of a redirect's last change, if not 2010.
CHANGED = {"Nur-Sultan": 2023, "Swaziland": 2025, "First": 2023, "Second": 2023, "Left Bank": 2024}
NO_DATA = (
    "The date(s) you used are valid, but we either do not have data for those date(s), "
    "or the project you asked for is not loaded yet."
)


def wikipedia(request):
    """The Action API and the page-view API, with the rules that a client can break."""
    if CONTACT not in request.headers["User-Agent"]:
        return Response("Please set a user-agent and respect our robot policy", 403)
    if len(request.path) > 8192:
        return Response("URI Too Long", 414)
    address = urlsplit(request.path)
    if address.path == "/w/api.php":
        return titles_answer({name: v[0] for name, v in parse_qs(address.query).items()})
    route = r"/per-article/en\.wikipedia/all-access/user/([^/]+)/monthly/(\d{4})0101/(?:\2)1231"
    match = re.fullmatch(route, address.path)
    if not match:
        return Response({"status": 404, "detail": "invalid route"}, 404)
    title = unquote(match[1]).replace("_", " ")
    if title not in MONTHLY or match[2] != "2023":
        return Response({"status": 404, "detail": NO_DATA}, 404)
    views = MONTHLY[title] if isinstance(MONTHLY[title], list) else [MONTHLY[title]] * 12
    items = [
        {"timestamp": f"2023{month:02}0100", "views": count}
        for month, count in enumerate(views, start=1)
        if count is not None
    ]
    return Response({"items": items}) if items else Response({"detail": NO_DATA}, 404)


def redirects_answer(sent, params):
    """One redirect in each part of the answer."""
    pages = {title: {"ns": 0, "title": title} for title in sent}
    found = [(old, *new.partition("#")) for old, new in REDIRECTS.items()]
    found = [(old, new, section) for old, new, _, section in found if new in sent]
    start = int(params.get("rdcontinue", 0))
    for old, new, section in found[start : start + 1]:
        pages[new]["redirects"] = [{"title": old} | ({"fragment": section} if section else {})]
    rest = {"continue": {"rdcontinue": str(start + 1), "continue": "||"}}
    return Response(
        {"query": {"pages": list(pages.values())}} | (rest if found[start + 1 :] else {})
    )


def titles_answer(params):
    assert (params["format"], params["formatversion"]) == ("json", "2")
    sent = params["titles"].split("|")
    if len(sent) > 50:
        return Response({"error": {"code": "toomanyvalues"}})
    if params["prop"] == "redirects":
        return redirects_answer(sent, params)
    if params["prop"] == "revisions":
        changes = {title: f"{CHANGED.get(title, 2010)}-07-01T09:00:00Z" for title in sent}
        pages = [{"title": t, "revisions": [{"timestamp": at}]} for t, at in changes.items()]
        return Response({"query": {"pages": pages}})
    query = {"normalized": [], "redirects": [], "interwiki": [], "pages": []}
    for text in sent:
        if re.search(r"%[0-9A-Fa-f]{2}|[<>\[\]{}]", text):
            query["pages"].append({"title": text, "invalid": True})
            continue
        if text.startswith("fr:"):
            query["interwiki"].append({"title": text, "iw": "fr"})
            continue
        assert unicodedata.is_normalized("NFC", text)
        title = text.partition("#")[0].replace("_", " ").strip()
        title = title[0].upper() + title[1:]
        if title != text:
            query["normalized"].append({"fromencoded": False, "from": text, "to": title})
        passed = []
        while "redirects" in params and title in REDIRECTS and title not in passed:
            passed.append(title)
            target, _, section = REDIRECTS[title].partition("#")
            step = {"from": title, "to": target} | ({"tofragment": section} if section else {})
            query["redirects"].append(step)
            title = target
        if title not in passed:
            page = {"ns": 12 if title.startswith("Help:") else 0, "title": title}
            if title not in MONTHLY:
                page["missing"] = True
            if title == "Mercury" and params.get("prop") == "pageprops":
                page["pageprops"] = {"disambiguation": ""}
            query["pages"].insert(0, page)  # pages come in no promised order
    return Response({"batchcomplete": True, "query": {k: v for k, v in query.items() if v}})


@pytest.fixture
def server():
    with ScriptedServer(wikipedia) as server:
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept, with its pacing turned off."""
    seconds = []
    monkeypatch.setattr(wikimedia, "sleep", seconds.append)
    monkeypatch.setattr(wikimedia, "REQUESTS_PER_MINUTE", float("inf"))
    return seconds


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "views.jsonl"


@pytest.fixture
def fetch(server, cache):
    def fetch(subjects, year=2023, contact=CONTACT, views_path="/per-article"):
        urls = {"titles_url": f"{server.url}/w/api.php", "views_url": server.url + views_path}
        return fetch_page_views(subjects, year=year, contact=contact, cache=cache, **urls)

    return fetch


def titles_sent(server):
    queries = [parse_qs(urlsplit(request.path).query) for request in server.requests]
    return [query["titles"][0].split("|") for query in queries if "ppprop" in query]


def counted(server):
    paths = [request.path for request in server.requests if "/per-article/" in request.path]
    return [unquote(path.split("/")[5]) for path in paths]


def test_spellings_and_redirects_lead_to_one_article_fetched_once(server, fetch):
    subjects = ["Paris", "paris", " Paris\t", "City_of_Light", "Lutetia", "Paris"]
    assert fetch(subjects) == dict.fromkeys(subjects, 12_000)
    assert counted(server) == ["Paris"]
    assert "maxlag=5" in server.requests[0].path


def test_subjects_stay_text(fetch):
    subjects = ["AC/DC", "Who Are You?", "100% Pure", "AT&T", "C++", "Zürich", "Москва"]
    expected = {subject: 12 * MONTHLY[subject] for subject in subjects} | {"Zu\u0308rich": 360}
    assert fetch(list(expected)) == expected


def test_a_subject_with_no_article_of_its_own_has_no_count(server, fetch):
    subjects = ["Nowhere", "Mercury", "Left Bank", "Gone", "Ping", "Help:Contents", "fr:Paris"]
    subjects += ["C#", "Paris|C", "Par%69s", "[Paris]", "", " ", "x" * 9000]
    assert fetch(subjects) == dict.fromkeys(subjects)
    assert fetch(subjects) == dict.fromkeys(subjects)
    assert len(server.requests) == 1


def test_titles_go_fifty_at_a_time_or_fewer_when_long(server, fetch):
    assert fetch(TOWNS) == dict.fromkeys(TOWNS, 24)
    assert [len(batch) for batch in titles_sent(server)] == [50, 1]
    long = [f"{'Ж' * 120} {number}" for number in range(50)]
    assert fetch(long) == dict.fromkeys(long)


def test_a_renamed_article_has_the_views_of_all_its_titles(server, fetch):
    astana = 6 * (3 + 500 + 500 + 7)
    expected = {"Astana": astana, "Nur-Sultan": astana, "Eswatini": 2400, "Third": 120}
    assert fetch(list(expected)) == expected
    assert "Akmola" not in counted(server)  # a redirect since long before
    server.requests.clear()
    assert fetch(list(expected), contact="") == expected
    assert not server.requests


def test_no_data_is_not_zero_and_is_in_no_bin(fetch):
    assert fetch(["Paris"], year=2022) == {"Paris": None}
    views = fetch(["Paris", "Unread", "Newcomer"])
    assert views == {"Paris": 12_000, "Unread": 0, "Newcomer": None}
    table = by_views(list(views), views, "views")
    assert dict(zip(table["subject"], table["bin"], strict=True)) == {
        "Paris": "1e4-1e5",
        "Unread": "<1e4",
    }
    assert by_views(["Newcomer"], views, "views").empty


def test_counts_that_0_1_0_kept_are_fetched_again(fetch, cache):
    kept = [
        {"subject": "Eswatini", "title": "Eswatini"},
        {"subject": "Third", "title": "Third"},
        {"subject": "Nowhere", "title": None},
        {"title": "Eswatini", "year": 2023, "views": 0},
        {"title": "Third", "year": 2023, "views": 40},
    ]
    old = "".join(json.dumps(record) + "\n" for record in kept)
    cache.write_text(old)
    assert fetch(["Eswatini", "Third"]) == {"Eswatini": 2400, "Third": 120}
    assert cache.read_text().startswith(old)


def test_requests_are_paced(fetch, waits, monkeypatch):
    monkeypatch.setattr(wikimedia, "REQUESTS_PER_MINUTE", 1)
    fetch(["C"])
    assert waits == pytest.approx([60, 60], abs=10)


def test_it_waits_as_long_as_it_is_told_or_else_longer_each_time(server, fetch, waits):
    faults = [
        None,
        Response("Bad gateway", 502),
        Response({"error": {"code": "maxlag", "lag": 6}}, headers={"Retry-After": "7"}),
        Response("Too many requests", 429, {"Retry-After": "33"}),
        Response("Overloaded", 503, {"Retry-After": formatdate(time.time() + 900, usegmt=True)}),
    ]
    server.script = lambda request: faults.pop(0) if faults else wikipedia(request)
    assert fetch(["Paris"]) == {"Paris": 12_000}
    assert waits == [5, 10, 7, 33, pytest.approx(900, abs=30)]


@pytest.mark.parametrize("failing", ["=pageprops", "/C/"])
@pytest.mark.parametrize(
    ("response", "cause", "attempts"),
    [
        (None, "no answer", wikimedia.ATTEMPTS),
        (Response("Down", 500), "HTTP 500.*what was fetched is kept", wikimedia.ATTEMPTS),
        (Response("Slow down", 429, {"Retry-After": "86400"}), "HTTP 429", 1),
        (Response("Blocked", 403), "contact", 1),
        (Response("<p>Not found</p>", 404), "HTTP 404", 1),
        (Response("<p>Log in to this network</p>"), "Log in", 1),
        (Response({"error": {"code": "badvalue"}}), "badvalue", 1),
        (Response({"query": {"pages": []}}), "Unexpected answer", 1),
    ],
)
def test_a_failure_is_never_recorded_as_a_result(server, fetch, failing, response, cause, attempts):
    server.script = lambda request: response if failing in request.path else wikipedia(request)
    with pytest.raises(InputError, match=cause):
        fetch(["Paris", "C"])
    assert sum(failing in request.path for request in server.requests) == attempts
    server.script = wikipedia
    assert fetch(["Paris", "C"]) == {"Paris": 12_000, "C": 10_800}
    assert sum("/Paris/" in request.path for request in server.requests) == 1


def test_a_wrong_address_is_not_zero_views(fetch):
    with pytest.raises(InputError, match="invalid route"):
        fetch(["Paris"], views_path="/moved")


def test_each_count_is_on_the_disk_before_the_next_request(server, fetch, cache):
    left_by_a_kill = []
    server.script = lambda request: left_by_a_kill.append(cache.read_bytes()) or wikipedia(request)
    expected = fetch(["Paris", "C", "Москва"])
    cache.write_bytes(left_by_a_kill[-1] + '{"title": "Мо'.encode()[:-1])
    server.requests.clear()
    assert fetch(list(expected)) == expected
    assert ["Москва" in unquote(request.path) for request in server.requests] == [True]
    last = cache.read_text(encoding="utf-8").splitlines()[-1]
    months = {f"{month:02}": 20 for month in range(1, 13)}
    assert json.loads(last) == {"title": "Москва", "year": 2023, "months": months}


def test_a_malformed_cache_line_is_named(fetch, cache):
    cache.write_text('{"subject": "C", "title": "C"}\n{"title": "C", "year": 2023, "views": null}')
    with pytest.raises(InputError, match=r"views\.jsonl, line 2"):
        fetch(["C"])


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"year": 2015}, "all of 2015"),
        ({"year": time.gmtime().tm_year}, "Choose from 2016"),
        ({"contact": "me"}, "no contact"),
        ({"contact": "я@example.org"}, "ASCII"),
    ],
)
def test_wrong_settings_are_caught_before_any_request(server, fetch, setting, cause):
    with pytest.raises(InputError, match=cause):
        fetch(["Paris"], **setting)
    assert not server.requests
