"""What every report must do in a real browser, whatever its studies and models."""

import re
import shutil
from contextlib import contextmanager

import pytest

NUMBER = re.compile(r"(?<![\w.])[+−]?\d+(?:\.\d+)?(?:e[−-]\d+)?")
# A number that places a result, and is no result.
PLACE = re.compile(r"top 1|chance is 0.5")
PAPER_WIDTH = 688  # pixels: A4, less the page's margins
CUT_OFF = """() => [...document.querySelectorAll("nav, nav *, main *")].filter(each => {
    const box = each.getBoundingClientRect();
    const outside = box.right > document.documentElement.clientWidth + 1 || box.left < -1;
    const spills = each.clientWidth && each.scrollWidth > each.clientWidth + 1;
    return each.checkVisibility() && (outside || spills && !each.matches("select"));
}).map(each => each.outerHTML.slice(0, 150))"""
STATEMENTS = """() => [...document.querySelectorAll(".statement")].map(statement => {
    const rows = [...document.querySelectorAll(`tr:has(.back a[href="#${statement.id}"])`)];
    const linked = [...statement.querySelectorAll("a.evidence")].map(
        link => document.getElementById(link.hash.slice(1)));
    return {
        id: statement.id,
        said: [...statement.querySelectorAll(".numbers")].map(each => each.textContent).join(" "),
        reason: statement.querySelector(".reason")?.textContent ?? "",
        shown: rows.flatMap(row => [...row.querySelectorAll("td:not(.back)")])
            .map(cell => cell.textContent).join(" "),
        linked: linked.every(row => rows.includes(row)) && rows.every(row =>
            row.checkVisibility() && linked.some(first => first.parentNode === row.parentNode)),
    };
})"""


@contextmanager
def opened(path):
    """The page, which may ask for nothing, open no dialog and log no error."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    events = []
    with sync_playwright() as playwright:
        quiet = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page(offline=True)
        page.set_default_timeout(300_000)  # milliseconds: other tests keep the cores busy
        page.on("request", lambda request: events.append(request.url))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.goto(path.as_uri())
        yield page
    assert events == [path.as_uri()]


def links_resolve(page):
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids))
    links = page.evaluate("[...document.querySelectorAll('a')].map(a => a.getAttribute('href'))")
    anchors = {f"#{each}" for each in ids}
    assert [a for a in links if a not in anchors and not a.startswith(("data:", "https://"))] == []
    titles = page.locator("figure h4, .exhibit h4").all_text_contents()
    assert len(titles) == len(set(titles))


def numbers_are_in_their_evidence(page):
    statements = page.evaluate(STATEMENTS)
    assert any(each["said"] for each in statements)
    for each in statements:
        counts = re.findall(r"and has (\d+)|(\d+) [a-z' ]+ \(\d+ needed", each["reason"])
        said = {*NUMBER.findall(PLACE.sub("", each["said"])), *map("".join, counts)}
        assert said <= set(NUMBER.findall(each["shown"])), each
        assert each["linked"], each


def nothing_is_cut_off(page):
    page.evaluate("document.querySelectorAll('.exhibit [type=checkbox]').forEach(b => b.click())")
    for media, width in [("screen", 390), ("screen", 940), ("print", PAPER_WIDTH)]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(CUT_OFF) == [], (media, width)
    page.evaluate("document.querySelectorAll('.exhibit [type=checkbox]').forEach(b => b.click())")
    printed = "img, .verdict, .exhibit:not(.examples) tr"
    assert page.locator(printed).evaluate_all("all => all.every(each => each.checkVisibility())")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    page.emulate_media(media="screen")


CHECKS = (links_resolve, numbers_are_in_their_evidence, nothing_is_cut_off)
