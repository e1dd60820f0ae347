"""Grading, pairs, ranks and popularity, on worked examples."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from answerlens.errors import InputError
from answerlens.recall import error_kinds, popularity
from answerlens.recall.contrasts import contrast_table
from answerlens.recall.grading import Grader
from answerlens.recall.measurements import Measurements
from answerlens.recall.mentions import first_mention
from answerlens.recall.pairs import KEY, KINDS, pair_queries, tracked
from answerlens.recall.positions import position_groups
from answerlens.recall.ranks import top_ranks
from answerlens.settings import Grading

GRADER = Grader(Grading())


@pytest.mark.parametrize(
    "generation, subject, name, outcome, reason",
    [
        (" ROME, of course", "Italy", "Rome", "correct", ""),
        (" Romeo", "Italy", "Rome", "wrong", ""),
        (" Sa\u0303o Paulo", "It", "São Paulo", "correct", ""),
        ("是北京市", "中国", "北京", "correct", ""),
        (" Rome, not Milan", "Italy", "Rome", "correct", ""),
        (" not Rome", "Italy", "Rome", "filtered", "negation"),
        (" A) Milan B) Rome", "Italy", "Rome", "filtered", "choice"),
        (" big.\nRome", "Italy", "Rome", "filtered", "later line"),
        ("\n\nRome", "Italy", "Rome", "correct", ""),
        (" a 2018 BMW R3", "BMW R32", "BMW", "filtered", "subject"),
        (" BMW. The BMW R32", "BMW R32", "BMW", "correct", ""),
        (" Singapore.", "Singapore", "Singapore", "correct", ""),
    ],
)
def test_grading(generation, subject, name, outcome, reason):
    assert GRADER.grade(generation, subject, [name])[:2] == (outcome, reason)


@given(
    st.text("abéßЯйİ", min_size=1, max_size=6),
    st.sampled_from([str.lower, str.title, str]),
    st.sampled_from(["NFC", "NFD"]),
    st.text("12ßﬁ .", max_size=5),
)
def test_a_name_is_found_in_any_case_or_form_but_not_inside_a_word(name, case, form, before):
    written = unicodedata.normalize(form, case("q" + name))
    text = f"{before} {written}!"
    mention = first_mention(text, ["q" + name])
    assert text[mention.start : mention.end] == written
    assert first_mention(f"{before} {written}x", ["q" + name]) is None


@pytest.mark.parametrize(
    "generation, first, direct",
    [
        (" Tokyo", " To", True),
        (" to be", " to", False),
        (" The", " The", False),
        (": a", ":", False),
    ],
)
def test_direct(generation, first, direct):
    assert GRADER.is_direct(generation, first) == direct


def test_a_pair_follows_the_object_of_its_correct_query(tiny_model):
    vocabulary = tiny_model("llama").vocabulary
    [[lima, *_], [paris, *_]] = vocabulary.encode([" Lima", " Paris"])
    answers = pd.DataFrame(
        {
            "fact": ["a", "a", "a", "b"],
            "object": ["Lima"] * 3 + ["Paris"],
            "outcome": ["correct", "wrong", "wrong", "wrong"],
            "known": [1, 1, 1, 0],
            "first_token": [5, 6, lima, 7],
        }
    ).assign(
        relation="r",
        objects='["Lima"]',
        prompt="It is",
        named="Lima",
        step=2,
        object_token=lima,
        direct=1,
    )
    pairs = pair_queries(answers, vocabulary, 0)
    followed = {kind: tracked(pairs, kind).iloc[0].tolist() for kind in KINDS}
    assert followed == {
        "suc": [0, 2, lima],
        "fail": [1, 0, lima],
        "hal": [1, 0, 6],
        "correct_at_step0": [0, 0, lima],
        "decoy": [1, 0, paris],
    }
    assert pairs["same_token"].tolist() == [False, True]


@pytest.fixture
def planted_pairs():
    """Relations of 20, 10 and 2 pairs. Each kind of token has its own id."""
    pairs = pd.DataFrame({"relation": ["a"] * 20 + ["b"] * 10 + ["small"] * 2})
    rows = {"fact": pairs.index, "correct_row": pairs.index, "wrong_row": pairs.index + 100}
    return pairs.assign(
        **rows, **{k: at for at, k in enumerate(KINDS)}, step=0, direct=1, same_token=0
    )


def measured(pairs, **arrays):
    """Each array is given as a function of the kind, which returns [points] or [pairs, points]."""
    index = pd.MultiIndex.from_frame(pd.concat(tracked(pairs, kind) for kind in KINDS))
    every = np.zeros((len(pairs), 1))
    stacked = {name: np.vstack([every + of(kind) for kind in KINDS]) for name, of in arrays.items()}
    return Measurements(
        index, {name.replace("logit_", "logit/"): v for name, v in stacked.items()}, {}
    )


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
    table = contrast_table(pairs, pairs, curves, modules, effects, 0).query("queries == 'known'")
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


def test_positions_fall_into_groups():
    words = ["Is ", "New ", "York ", "City ", "big? ", "New York City ", "is"]
    ends = np.cumsum([len(word) for word in words]).tolist()
    spans = [(0, 0), *zip([0, *ends], ends, strict=False)]
    assert position_groups("Is {subject} big? {subject} is", "New York City", spans, 1) == [
        *("before the subject", "before the subject", "subject: first", "subject: middle"),
        *("subject: last", "between mentions", "second mention", "further tokens", "last token"),
    ]


def test_a_users_views_are_binned_and_a_missing_count_is_not_zero(tmp_path):
    path = tmp_path / "views.csv"
    path.write_text('Subject;Views\nperu;"1,200,000"\nNA;9999\nChad;n/a\n')
    table = popularity.by_file(["Peru", "NA", "Chad", "Mali"], path)
    assert table[["subject", "bin"]].to_numpy().tolist() == [["Peru", ">1e6"], ["NA", "<1e4"]]
    path.write_text("subject,views\nPeru,1.200\n")
    with pytest.raises(InputError, match=r"line 2: 1\.200 may be thousands"):
        popularity.by_file(["Peru"], path)


def test_the_proxy_ranks_by_word_frequency_and_says_that_it_is_one():
    table = popularity.by_word_frequency(["Zzyzxq", "Tuvalu", "Peru", "London"], "en")
    assert table["bin_order"].tolist() == [0, 1, 2, 3]
    assert "proxy" in table["source"][0]


def test_errors_are_sorted_by_rule_and_a_users_labels_replace_ours(tmp_path):
    said = [" not known", " Paris.", " Quito", " a big city"]
    kinds = [error_kinds.categorize(text, "Peru", ["Paris", "Rome"]) for text in said]
    assert kinds == ["uncertain", "incorrect", "incorrect", "irrelevant"]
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
    row = error_kinds.popularity_correlation(answers, known, 0).iloc[0]
    assert row["correlation"] == pytest.approx(spearmanr(views, right.mean(1)).statistic)
    assert row["within_relation_low"] < 0 < row["within_relation_high"] < 0.3 < row["correlation"]
