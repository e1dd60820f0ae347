"""The numbers behind recall's tables and figures, on small cases worked out another way."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from answerlens.errors import InputError
from answerlens.recall import error_kinds
from answerlens.recall.contrasts import contrast_table
from answerlens.recall.error_rates import popularity_correlation
from answerlens.recall.pairs import KEY, tracked
from answerlens.recall.ranks import top_ranks
from simulation import made_up_pairs, measured


@pytest.fixture
def planted_pairs():
    return made_up_pairs(["a"] * 20 + ["b"] * 10 + ["small"] * 2)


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
    row = popularity_correlation(answers, known, 0).iloc[0]
    assert row["correlation"] == pytest.approx(spearmanr(views, right.mean(1)).statistic)
    assert row["within_relation_low"] < 0 < row["within_relation_high"] < 0.3 < row["correlation"]
