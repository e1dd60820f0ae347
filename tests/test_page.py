"""report.html, in a real browser."""

import shutil
from base64 import b64decode

import pytest

from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT
from answerlens.recall.study import Recall
from answerlens.report.page import scope
from answerlens.studies import STUDIES, load_settings
from project import MARKUP


def test_the_page_stands_alone_and_markup_stays_text(finished):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    assert MARKUP in finished.table("subspaces/answers.tsv")["text"][0]
    assert finished.table("recall/tiny/answers.tsv")["generation"].str.contains("<b").any()
    events, address = [], (finished.results / "report.html").as_uri()
    with sync_playwright() as playwright:
        quiet = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(
            offline=True
        )
        page.on("request", lambda request: events.append(request.url))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: events.append(message.text))
        page.goto(address)
        assert events == [address]
        assert page.locator("table").first.get_attribute("id") == "verdicts"
        verdicts = page.locator("#verdicts .verdict b").all_inner_texts()
        assert verdicts == finished.table("verdicts.tsv")["verdict"].tolist()
        studies = (STUDIES[name] for name in STUDIES if name in finished.config)
        assert len(verdicts) == sum(len(study.declared.claims) for study in studies)
        shown = page.evaluate("[...document.images].filter(i => i.naturalWidth).map(i => i.src)")
        pictures = [path.read_bytes() for path in finished.results.rglob("*.png")]
        assert sorted(b64decode(each.partition(",")[2]) for each in shown) == sorted(pictures)
        text = page.inner_text("body")
        assert MARKUP in text
        assert "reproduc" not in text.lower()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_only_the_papers_models_and_data_pass_for_the_papers():
    config = read_yaml(ROOT / "config/config.yaml")
    assert "has the paper's models" in scope(Recall(load_settings(config)))
    config["recall"] |= {"limit": 5, "data": "mine.csv"}
    assert "other data and a sample" in scope(Recall(load_settings(config)))


def test_a_password_in_an_address_is_not_recorded():
    config = read_yaml(ROOT / "config/config.yaml")
    config["subspaces"]["augment"]["base_url"] = "http://me:secret@localhost/v1"
    config["sources"] = {"muserc": {"urls": "http://localhost/a?token=secret"}}
    record = load_settings(config).record()
    assert "secret" not in str(record)
    assert load_settings(record).record() == record
