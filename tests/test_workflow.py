"""What a whole run leaves, on a tiny model that was taught some facts."""

import html
import os
import random
import re
import shutil

import h5py
import numpy as np
import pytest
from matplotlib.image import imread

import plain
from answerlens import cli
from answerlens.io.shipped import ROOT
from answerlens.io.tables import read_table
from answerlens.studies import STUDIES

COLUMNS = {
    "subspaces/answers.tsv": "passage question label family answer text",
    "subspaces/tables/table5_similarity.tsv": "model variant true_own cross false_own",
    "recall/queries.tsv": "fact relation subject object prompt",
    "recall/tiny/answers.tsv": "fact relation subject object prompt generation outcome",
    "recall/tiny/ablation.tsv": "row step token module layer position effect",
    "recall/tables/table3_detection.tsv": "model protocol queries detector features accuracy auroc",
}


def test_results_have_their_columns_and_the_run_is_clean(finished):
    for path, columns in COLUMNS.items():
        assert set(columns.split()) <= set(finished.table(path)), path
    assert not list(finished.results.rglob(".partial*"))
    assert "Traceback" not in finished.output
    assert "Warning:" not in finished.output


def test_each_job_has_a_log_and_a_benchmark_and_shows_progress(finished):
    logs, benchmarks = (
        {path.relative_to(folder).with_suffix("") for path in folder.rglob("*.*")}
        for folder in (finished.results / "logs", finished.results / "benchmarks")
    )
    assert logs == benchmarks
    assert "(100%)" in (finished.results / "logs/generate_answers/tiny/0.log").read_text()
    assert "Generation: 56/56 queries" in finished.output


def documented(text):
    """The patterns of the paths and names that a page has in code type."""
    for name in re.findall(r"`([\w{}/.]+)`", text):
        yield re.sub(r"\\{\w+\\}", "[^/]+", re.escape(name))


def test_the_docs_name_every_result_file(finished):
    """Under its study's heading, by its file name or, for a table or a figure, by its stem."""
    parts = re.split(r"^## (.*)\n", (ROOT / "docs/files.md").read_text(), flags=re.M)
    sections = dict(zip(map(str.lower, parts[1::2]), parts[2::2], strict=True))
    unnamed = []
    for path in (path.relative_to(finished.results) for path in finished.results.rglob("*.*")):
        if path.parts[0] in ("logs", "benchmarks", "provenance"):
            continue
        text = sections["the run"] + sections.get(path.parts[0], "")
        if "figures" in path.parts:
            text = re.search(rf"^\| {path.parts[0]} \|.*", sections["figures"], re.M)[0]
        by_stem = {"figures", "tables", "detection"}.intersection(path.parts[1:])
        names = [str(path), *[str(path.with_suffix(""))] * bool(by_stem)]
        pattern = f"(.*/)?({'|'.join(documented(text))})"
        unnamed += [str(path)] * (not any(re.fullmatch(pattern, name) for name in names))
    assert unnamed == []


def test_stored_states_and_table_5_equal_the_plain_way(finished, taught_folder, taught_model):
    reference, answers = plain.load(taught_folder), finished.table("subspaces/answers.tsv")
    texts = taught_model.vocabulary.encode(answers["text"].tolist())
    found = [plain.states(reference, tokens) for tokens in texts]
    with h5py.File(finished.results / "subspaces/tiny/states/0.h5") as file:
        assert {"format_version", "model", "revision", "precision", "torch"} <= set(file.attrs)
        expected = np.array([found[row][0] for row in file["row"][:]])
        assert plain.relative_error(file["residual"][:], expected) < 1e-4
    layers = np.array([[*residual[2:-1:2], output] for residual, output, _ in found])
    layers /= np.linalg.norm(layers, axis=-1, keepdims=True)
    means = []
    for _, question in answers.groupby("question"):
        true, false = (layers[question.index[question["label"] == label]] for label in (1, 0))
        pairs = [(true, true), (true, false), (false, false)]
        means.append([np.einsum("ald,bld->abl", a, b).mean() for a, b in pairs])
    table = finished.table("subspaces/tables/table5_similarity.tsv").set_index("variant")
    assert list(table.index) == ["paper", "no_self", "cross_family", "originals"]
    ours = table.loc["paper", ["true_own", "cross", "false_own"]].astype(float)
    np.testing.assert_allclose(ours, np.mean(means, 0), atol=1e-5)


def test_stored_curves_end_in_the_models_own_probability(finished, taught_folder, taught_model):
    reference, answers = plain.load(taught_folder), finished.table("recall/tiny/answers.tsv")
    assert answers["known"].mean() > 0.5
    with h5py.File(finished.results / "recall/tiny/curves.h5") as file:
        assert (file["logit/rank"].shape[1], file["tuned/rank"].shape[1]) == (7, 4)
        for at in range(0, len(file["row"]), 9):
            query, step, token = answers.loc[file["row"][at]], file["step"][at], file["token"][at]
            [tokens] = taught_model.vocabulary.encode([query["prompt"]])
            tokens += map(int, query["tokens"].split()[:step])
            expected = plain.next_probabilities(reference, tokens)
            assert file["tuned/prob"][at, -1] == pytest.approx(expected[token], rel=1e-3)
            assert file["logit/rank"][at, -1] == 1 + (expected > expected[token]).sum()


def test_plot_redraws_the_same_pictures_from_a_bare_copy(finished, tmp_path, capsys):
    bare = shutil.ignore_patterns("*.h5", "*.png", "states", "models", "*.json")
    run = shutil.copytree(finished.results, tmp_path / "run", ignore=bare)
    for path in run.rglob("*"):
        os.utime(path, (0, random.Random(str(path)).randrange(10**9)))
    cli.main(["plot", str(run)])
    pictures = [path.relative_to(finished.results) for path in finished.results.rglob("*.png")]
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(str(run / p) for p in pictures)
    for path in pictures:
        np.testing.assert_array_equal(imread(run / path), imread(finished.results / path), path)

    one, out = ["plot", str(run), "fig6", "--study", "recall", "--width", "4"], tmp_path / "out"
    cli.main([*one, "--format", "pdf", "--out", str(out)])
    assert b"/MediaBox [ 0 0 288 " in (out / "recall/figures/tiny/fig6_modules.pdf").read_bytes()
    cli.main([*one, "--out", str(out)])
    [drawn] = out.rglob("*.png")
    assert imread(drawn).shape[1] == 800
    with pytest.raises(SystemExit, match="nearest known one is 'fig4_ranks'"):
        cli.main(["plot", str(run), "fig4_rank"])


def test_snakemakes_own_report_has_the_same_captions(copied):
    copied.run("--report", "other.html")
    page = (copied.folder / "other.html").read_text()
    declared = STUDIES["recall"].declared
    for caption in (declared.figures["fig8_mixing"], declared.tables["lens_kl"].caption):
        assert caption.rpartition("'")[2] in html.unescape(page)


def test_latex_tables_hold_the_numbers(finished):
    table = read_table(finished.results / "subspaces/tables/table5_similarity.tsv")
    text = (finished.results / "subspaces/tables/table5_similarity.tex").read_text()
    assert f"across families & {table['true_own'][2]:.4f} &" in text


def test_a_run_with_no_known_fact_says_so(copied):
    answers = copied.results / "recall/tiny/answers.tsv"
    read_table(answers).assign(known=0).to_csv(answers, sep="\t", index=False)
    output = copied.run("recall/tiny/pairs.tsv", fails=True)
    assert "No known fact is left: none of the 28 facts" in output
    assert "Traceback" not in output


def test_the_command_has_help_and_a_version(capsys):
    for arguments, expected in [(["--version"], "answerlens 0."), (["detect", "-h"], "calibrated")]:
        with pytest.raises(SystemExit):
            cli.main(arguments)
        assert expected in capsys.readouterr().out
