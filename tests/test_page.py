"""report.html in a real browser, and the files for a paper."""

import hashlib
import json
import re
import shutil
import subprocess
from base64 import b64decode
from contextlib import chdir
from itertools import combinations

import matplotlib
import pandas as pd
import pytest
from matplotlib.text import Text

import browser
from answerlens.analysis import style
from answerlens.framework.declared import Headline
from answerlens.framework.evidence import Evidence
from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT
from answerlens.io.tables import read_table, write_table
from answerlens.planning.origins import files_read
from answerlens.recall.study import Recall
from answerlens.report.citations import cited
from answerlens.report.glossary import Glossary
from answerlens.report.headlines import headline_sentences, scope
from answerlens.report.page import write_report
from answerlens.report.plotting import figure_of
from answerlens.studies import STUDIES, load_settings
from project import MARKUP

OTHER = "another-model-with-a-long-name"
HOSTILE = f"</td></script>{MARKUP} \\input{{x}} & 100% #1 {'W' * 60}"


@pytest.fixture(scope="module")
def several(finished, tmp_path_factory):
    """The finished run with a second model, whose numbers are other and whose texts are hostile."""
    folder = tmp_path_factory.mktemp("several")
    run = shutil.copytree(finished.results, folder / "results/mine")
    for path in list(run.rglob("tiny")):
        shutil.copytree(path, path.with_name(OTHER))
    for path in run.glob("*/tables/*.tsv"):
        if "model" in (table := read_table(path)):
            fractions = [name for name in table.select_dtypes(float) if (table[name] % 1).any()]
            other = table.assign(model=OTHER, **table[fractions] * 0.9)
            other = other.assign(
                **dict.fromkeys(other.columns.intersection(["source"]), HOSTILE[:-60])
            )
            write_table(pd.concat([table, other]), path)
    answers = read_table(path := run / f"recall/{OTHER}/answers.tsv")
    answers.loc[0, ["prompt", "generation", "relation_name"]] = HOSTILE
    write_table(answers, path)
    recorded = json.loads((run / "settings.json").read_text())
    recorded["models"][OTHER] = recorded["models"]["tiny"]
    with chdir(folder):
        write_report(settings := load_settings(recorded), files_read(settings))
    return run


@pytest.fixture(scope="module", params=["one model", "several"])
def run(request, finished, several):
    return finished.results if request.param == "one model" else several


@pytest.fixture(scope="module")
def page(run):
    with browser.opened(run / "report.html") as page:
        yield page


@pytest.mark.parametrize("check", browser.CHECKS)
def test_the_page(page, check, finished):
    check(page)


def test_every_verdict_and_figure_is_there(page, run, finished):
    verdicts = read_table(run / "verdicts.tsv")
    for place in (".matrix .verdict", ".claim .verdict"):
        assert page.locator(place).all_text_contents() == verdicts["verdict"].tolist()
    assert verdicts["reason"].all()
    compared = verdicts["model"].nunique() > 1
    figures = [p for p in run.rglob("*.png") if compared or p.parent.name != "compare"]
    assert page.locator(".pictures > div").count() == len(figures)
    assert "reproduc" not in page.inner_text("body").lower()


def test_markup_stays_text(page, run, several, finished):
    assert MARKUP in page.inner_text("#summary")  # in the model's folder
    assert page.locator("script").count() == 1
    assert page.locator("img:not(figure img)").count() == 0
    if run == several:
        assert page.locator("#recall .examples td", has_text=HOSTILE).count() == 3


def test_examples_are_searched_filtered_and_sorted(page, run, finished):
    answers = pd.concat(map(read_table, run.glob("recall/*/answers.tsv")))
    wanted = answers[
        (answers["subject"] == answers["subject"].iloc[4]) & (answers["outcome"] == "wrong")
    ]
    examples = page.locator("#recall-examples-queries")
    examples.get_by_label("Search").fill(wanted["subject"].iloc[0].upper())
    examples.get_by_label("outcome").select_option("wrong")
    examples.get_by_label("Order").select_option(label="highest p(hallucination) first")
    prompts = examples.locator("td[data-name=prompt]:visible").all_text_contents()
    assert sorted(prompts) == sorted(wanted["prompt"])
    scores = read_table(run / "recall/tiny/scores.tsv").set_index("row")["p_hallucination"]
    expected = [f"{p:.3f}" for p in scores[wanted.index].sort_values(ascending=False)]
    assert examples.locator("td.n:visible").all_text_contents() == expected


def test_a_term_is_explained_in_place(page, finished):
    page.locator("#subspaces-table5_similarity").get_by_text("no_self").first.click()
    assert page.inner_text("#meaning") == STUDIES["subspaces"].declared.terms["no_self"]


def test_a_figure_and_a_table_are_saved_from_the_page(page, run, finished):
    for name, path in {
        "recall-tiny-fig6_modules.svg": "recall/figures/tiny/fig6_modules.svg",
        "recall-table2_ranks.tsv": "recall/tables/table2_ranks.tsv",
        "recall-table2_ranks.tex": "recall/tables/table2_ranks.tex",
    }.items():
        with page.expect_download() as saved:
            page.click(f"[download='{name}']")
        assert saved.value.path().read_bytes() == (run / path).read_bytes()


def test_a_vector_figure_has_its_question_and_no_title(finished):
    svg = (finished.results / "subspaces/figures/tiny/fig4_to_true_group.svg").read_text()
    drawn = " ".join(re.findall("<!-- (.*?) -->", svg))
    assert finished.table("subspaces/questions/selected.tsv")["question_text"][0] in drawn
    assert "tiny" not in drawn and "<dc:description>tiny: " in svg


def test_no_labels_overlap_in_one_column(finished):
    for path in finished.results.glob("*/figures/*/*.tsv"):
        with matplotlib.rc_context(style.rc(3.3)):
            drawing = STUDIES[path.parts[-4]].function("figures", path.stem)
            figure = figure_of(drawing, read_table(path), 3.3)
            figure.draw_without_rendering()
        unseen = {
            tick.label1
            for axes in figure.axes
            for axis in (axes.xaxis, axes.yaxis)
            for low, high in [sorted(axis.get_view_interval())]
            for tick in [*axis.majorTicks, *axis.minorTicks]
            if tick.get_loc() is None or not low <= tick.get_loc() <= high
        }
        texts = [t for t in figure.findobj(Text) if t.get_visible() and t.get_text()]
        boxes = {t: t.get_window_extent().padded(-1) for t in set(texts) - unseen}
        assert [(a, b) for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])] == [], (
            path
        )
        assert [t for t, box in boxes.items() if box.x0 < 0 or box.x1 > figure.bbox.x1] == [], path


def test_every_latex_table_fits_the_page(several, finished, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs TeX: apt-get install texlive-latex-recommended")
    saved = re.findall(r'\.tex" href="[^,]+,([^"]+)', (several / "report.html").read_text())
    body = "\n".join(b64decode(each).decode() for each in saved)
    start = r"\documentclass[12pt]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(start + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace").stdout
    assert len(saved) > 15 and "Output written" in log, log[-1000:]
    assert not re.findall(".*(?:Overfull|too large).*", log)


def test_the_methods_name_the_bytes_and_cite_the_works(finished):
    methods = (finished.results / "methods.txt").read_text()
    digest = hashlib.sha256((finished.folder / "facts.json").read_bytes()).hexdigest()
    assert f"facts.json (SHA-256 {digest[:12]})" in methods
    assert "shards = 2" in methods and "Jiang et al. (2024)" in methods
    keys = re.findall(r"@\w+\{(\w+),", (finished.results / "references.bib").read_text())
    assert {"goloviznina2024", "jiang2024", "belrose2023"} <= set(keys) and "muserc" not in keys
    assert "data.</b> replies.jsonl is from" in (finished.results / "report.html").read_text()


def test_a_citation_is_in_the_sentence_or_in_parentheses():
    text = cited("@jiang2024 use a lens [@belrose2023] from a/b@main.")
    assert text == "Jiang et al. (2024) use a lens (Belrose et al., 2023) from a/b@main."


@pytest.mark.parametrize(
    "low, high, words",
    [(1, 3, "leads"), (-3, -1, "trails"), (-3, 1, "trails, within the noise"), (-1, 1, "ties")],
)
def test_a_headline_says_who_is_ahead(low, high, words):
    ours = {"who": "we", "auroc": 0.8, "x": (low + high) / 2, "x_low": low, "x_high": high}
    rows = [ours, {"who": "a", "auroc": 0.7}, {"who": "b", "auroc": 0.9}]
    rivals = {"by": "auroc", "name": "{who}"}
    headline = Headline(table="t", text="It {x:lead}.", every=True, rivals=rivals)
    found = headline_sentences(headline, Evidence({"t": rows}), Glossary("", Recall.declared))
    assert list(found) == [f"It {words}. In AUROC it trails b at 0.900."]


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
