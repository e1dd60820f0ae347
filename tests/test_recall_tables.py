"""The numbers behind recall's tables and figures, on small cases worked out another way."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from answerlens.errors import InputError
from answerlens.recall.analysis import error_kinds
from answerlens.recall.analysis.contrasts import contrast_table
from answerlens.recall.analysis.error_rates import accuracy_by_popularity, popularity_correlation
from answerlens.recall.analysis.ranks import top_ranks
from answerlens.recall.data.grading import QueryGrader, count_known
from answerlens.recall.data.pairs import KEY, tracked
from answerlens.recall.settings import Grading
from simulation import made_up_pairs, measured, with_paper_columns


@pytest.fixture
def planted_pairs():
    return made_up_pairs(["a"] * 20 + ["b"] * 10 + ["small"] * 2)


def test_known_facts_counts_each_relation_and_what_chance_would_know():
    """All of `same` has one object, so no shuffle changes it. In `own`, either both facts keep
    their objects or neither does, and then only Chad's answers are both right and wrong."""
    said = {
        ("same", "Peru", "Spanish"): [" Spanish", " French"],
        ("same", "Cuba", "Spanish"): [" Spanish", " mostly Spanish"],
        ("same", "Chile", "Spanish"): [" not Spanish", " Greek"],
        ("own", "Egypt", "Cairo"): [" Rome", " Oslo"],
        ("own", "Chad", "Fada"): [" Cairo", " Rome"],
    }
    queries = pd.DataFrame(
        {"relation": relation, "fact": fact, "objects": f'["{name}"]', "generation": text}
        for (relation, fact, name), texts in said.items()
        for text in texts
    ).assign(prompt="It is")
    ours = ["correct", "wrong", "correct", "correct", "filtered"] + ["wrong"] * 5
    answers = queries.assign(outcome=ours, known=queries["fact"] == "Peru")
    answers["direct"] = ~queries["generation"].str.contains("not|mostly")
    answers["paper_outcome"] = answers["outcome"].replace("filtered", "correct")
    answers["paper_known"] = queries["fact"].isin(["Peru", "Chile"])
    grader = QueryGrader(Grading(), {})
    tables = [count_known(answers, grader, seed).set_index("relation") for seed in range(8)]
    assert tables[0].drop(columns="known_shuffled").to_dict("list") == {
        "facts": [3, 2, 5],
        "known": [1, 0, 1],
        "queries": [6, 4, 10],
        "correct": [3, 0, 3],
        "wrong": [2, 4, 6],
        "filtered": [1, 0, 1],
        "direct": [4, 4, 8],
        "paper_known": [2, 0, 2],
        "paper_correct": [4, 0, 4],
        "labels_differ": [1, 0, 1],
    }
    assert list(tables[0].index) == ["same", "own", "all"]
    assert {tuple(table["known_shuffled"]) for table in tables} == {(1, 0, 1), (1, 1, 2)}


def test_table_2_is_the_mean_over_relations_of_the_best_point_before_the_last(planted_pairs):
    ranks = np.full((32, 3), 9)
    ranks[:5, 0], ranks[5:15, 1], ranks[20:22, 0], ranks[22:, 1], ranks[:, 2] = 1, 1, 1, 5, 1
    curves = measured(planted_pairs, logit_rank=lambda _: ranks)
    row = top_ranks(planted_pairs, curves, "known", 0).iloc[0]
    assert row[["top1", "top5"]].tolist() == pytest.approx([(0.5 + 0.2) / 2, (0.5 + 0.8) / 2])
    assert row[["pairs", "relations", "omitted"]].tolist() == [30, 2, "small"]


def test_contrasts_read_the_planted_differences(planted_pairs):
    pairs, quarter = planted_pairs, np.where(np.arange(32) < 8, 1, 9)[:, None] + np.zeros(9)
    leap, creep = [0, 0, 0, 0, 0, 0, 0.8, 0.8, 0.8], [0.3] * 5 + [0.4, 0.4, 0.4, 0.2]
    curves = measured(
        pairs,
        logit_rank=lambda kind: quarter if kind == "fail" else np.ones(9),
        logit_prob=lambda kind: leap if kind == "suc" else creep,
    )
    modules = measured(pairs, mlp_centred=lambda kind: [9, 9, 9, -2 if kind == "fail" else 1])
    effects = pd.concat(
        tracked(pairs, kind).assign(layer=layer, group=group, effect=effect * (layer == 1))
        for kind, effect in [("suc", 0.4), ("hal", 0.1)]
        for layer in (1, 2)
        for group in ["subject: last"]
    )[[*KEY, "layer", "group", "effect"]]
    table = contrast_table(pairs, pairs, pairs, curves, modules, effects, 0)
    table = table.query("queries == 'known'")
    assert dict(zip(table["contrast"], table["value"], strict=True)) == pytest.approx(
        {
            "surfacing_ratio": 0.25,
            "surfacing_correct": 1,
            "late_mlp_fail": -2,
            "late_mlp_difference": -3,
            "rise_ratio": 0.1 / 0.8,
            "subject_effect": 0.3,
            "subject_effect_relative": 0,
        }
    )


@pytest.mark.parametrize(
    "generation, language, kind",
    [
        (" not known", "en", "uncertain"),
        (" Paris.", "en", "incorrect"),
        (" Quito", "en", "incorrect"),
        (" called Thebes", "en", "incorrect"),
        (" a big city", "en", "irrelevant"),
        (" a port in Africa", "en", "irrelevant"),
        (" old. Paris is unknown", "en", "irrelevant"),
        ("...", "en", "irrelevant"),
        (" inconnue.", "fr", "uncertain"),
        (" la ville de Thèbes", "fr", "incorrect"),
        (" une grande ville", "fr", "irrelevant"),
        (" в Париже", "ru", "incorrect"),
        (" большой город", "ru", "irrelevant"),
    ],
)
def test_errors_are_sorted_by_rule(generation, language, kind):
    prompt, objects = "The capital city of Egypt is", ["Cairo", "Paris", "Париж"]
    assert error_kinds.categorize(generation, prompt, objects, language) == kind


def test_table_1_shows_an_association_that_is_only_a_templates():
    """Popular subjects fail mostly in the template that hedges, and one subject has no views."""
    counts = {(0, "a"): (36, 4), (0, "b"): (1, 9), (1, "a"): (9, 1), (1, "b"): (4, 36)}
    errors = pd.DataFrame(
        {"bin": at, "template": template, "generation": said}
        for (at, template), kinds in counts.items()
        for said in np.repeat([" Quito", " not known"], kinds)
    )
    known = errors[["bin"]].assign(subject=errors.index, bin_order=errors["bin"], source="views")
    answers = pd.concat([errors, errors[:1]], ignore_index=True).drop(columns="bin")
    answers = answers.assign(fact=answers.index, subject=answers.index, relation="r", known=1)
    answers = answers.assign(outcome="wrong", prompt="It is", object="Lima")
    table = error_kinds.error_tables(answers, known, 0)["table1_error_kinds"]
    assert table[error_kinds.CATEGORIES].to_numpy().tolist() == [[37, 13, 0], [13, 37, 0]]
    row = table.iloc[0]
    assert row["cramers_v"] == pytest.approx((37 * 37 - 13 * 13) / 50**2)
    assert row["cramers_v_low"] > 0.2 > row["p"]
    assert row["within_template"] == pytest.approx(0, abs=1e-6)


def test_figure_9_averages_facts_and_leaves_out_those_of_unknown_popularity():
    outcomes = ["correct", "wrong", "filtered", "correct", "correct", "wrong", "correct"]
    answers = pd.DataFrame({"fact": [*"aaaabcd"], "subject": [*"aaaabcd"], "outcome": outcomes})
    known = pd.DataFrame({"subject": [*"abc"], "bin": [*"xxy"], "bin_order": [0, 0, 1]})
    answers = with_paper_columns(answers.assign(relation="r"))
    table = accuracy_by_popularity(answers, known.assign(source="views"), 0)
    assert table[["bin", "facts", "mean"]].to_numpy().tolist() == [["x", 2, 0.75], ["y", 1, 0]]


def test_a_users_labels_replace_ours(tmp_path):
    errors = pd.DataFrame({"prompt": ["a", "b"], "category": "irrelevant", "labelled_by": "rule"})
    (tmp_path / "mine.csv").write_text("model,prompt,category\nm,b,Uncertain\nother,a,incorrect\n")
    labelled = error_kinds.apply_labels(errors, tmp_path / "mine.csv", "m", ["m", "other"])
    assert labelled["category"].tolist() == ["irrelevant", "uncertain"]
    with pytest.raises(InputError, match="line 3: unknown model 'other'"):
        error_kinds.apply_labels(errors, tmp_path / "mine.csv", "m", ["m"])


def test_the_correlation_is_spearmans_and_relations_can_explain_it():
    rng, facts = np.random.default_rng(0), np.arange(300)
    views, right = (
        rng.random(300) + facts % 2,
        rng.random((300, 4)) < 0.2 + 0.6 * (facts % 2)[:, None],
    )
    answers = pd.DataFrame(
        {"fact": facts.repeat(4), "outcome": np.where(right.ravel(), "correct", "")}
    )
    answers = answers.assign(subject=answers["fact"], relation=answers["fact"] % 2)
    known = pd.DataFrame({"subject": facts, "value": views, "source": "views"})
    row = popularity_correlation(with_paper_columns(answers), known, 0).iloc[0]
    assert row["correlation"] == pytest.approx(spearmanr(views, right.mean(1)).statistic)
    assert row["within_relation_low"] < 0 < row["within_relation_high"] < 0.3 < row["correlation"]
    inverted = answers.assign(paper_outcome=np.where(right.ravel(), "", "correct"))
    other = popularity_correlation(inverted, known, 0).iloc[0]
    assert other["correlation"] == pytest.approx(-row["correlation"])
    assert other["within_relation"] == row["within_relation"]
    once = answers[:160].assign(outcome=["correct"] + [""] * 159)  # most resamples have no spread
    bounds = popularity_correlation(with_paper_columns(once), known, 0).filter(regex="low|high")
    assert bounds.abs().le(1).all(axis=None)
