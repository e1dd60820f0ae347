"""The numbers that recall's figures draw, on small cases worked out another way."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from answerlens.analysis import style
from answerlens.detection.calibration import calibration_tables
from answerlens.detection.figures import detector_roc
from answerlens.detection.trials import Trial, roc_rows
from answerlens.errors import TooLittleData
from answerlens.recall.analysis import curves as analyses
from answerlens.recall.analysis import figures
from answerlens.recall.analysis.ranks import rank_shares
from answerlens.recall.data.pairs import tracked
from answerlens.recall.detection.baselines import Observed
from answerlens.recall.detection.tables import STORED, run_trial
from answerlens.recall.measure.positions import mean_effects
from simulation import Letters, made_up_pairs, measured, with_paper_columns

PAIRS = made_up_pairs(["a"] * 20 + ["b"] * 10 + ["small"] * 2)
HEIGHTS = PAIRS["relation"].map({"a": 0.8, "b": 0.4, "small": 0.1}).to_numpy()[:, None]
SCALES = {"suc": 1, "fail": 0.25, "hal": 0.5}
CURVES = measured(PAIRS, logit_prob=lambda kind: HEIGHTS * [0, 0.5, 1] * SCALES.get(kind, 0))


def drawn(draw, table):
    figure = Figure(layout="constrained")
    draw(figure, table.assign(model="m", relation_name=""))
    return figure


def example(suppressed, **arrays):
    """Of three pairs. Each array is [pairs, points] by kind, and is flat for the other kinds."""
    flat = {"prob": np.full(3, 0.5), "rank": np.full(3, 9)}
    curves = measured(
        made_up_pairs(["a"] * 3),
        **{
            name: lambda kind, name=name: arrays.get(name, {}).get(kind, flat[name[6:]])
            for name in ("logit_prob", "logit_rank", "tuned_prob", "tuned_rank")
        },
    )
    answers = pd.DataFrame({"subject": [*"xyzxyz"], "prompt": "It is", "generation": " so"})
    pairs = made_up_pairs(["a"] * 3)
    return analyses.example_pair(pairs, answers, curves, Letters(), suppressed, None)


def test_figure_2_shows_a_token_that_surfaces_under_neither_lens():
    suc = {"suc": [[0, 0, 0.9], [0, 0, 0.3], [0, 0, 0.6]]}
    table = example(False, logit_prob=suc, tuned_rank={"fail": [[9, 1, 9], [9] * 3, [9, 6, 9]]})
    assert set(table["subject"]) == {"z"}
    titles = [axes.get_title() for axes in drawn(figures.fig2_never_surfaces, table).axes[:2]]
    assert [title[-6:] for title in titles] == ["rank 9", "rank 6"]
    with pytest.raises(TooLittleData, match="under every lens"):
        example(False, tuned_rank={"fail": [9, 5, 9]})


def test_figure_3_shows_a_token_that_drops_far_more_than_the_right_one():
    prob = {
        "fail": [[0, 0.9, 0], [0, 0.5, 0.1], [0, 0.1, 0.1]],
        "suc": [[0, 0.9, 0.1], [0, 0.6, 0.5], [0, 0.5, 0.5]],
    }
    table = example(True, logit_prob=prob, tuned_prob=prob, logit_rank={"fail": [9, 1, 9]})
    assert set(table["subject"]) == {"y"}
    title = drawn(figures.fig3_suppressed, table).axes[0].get_title()
    assert title.endswith("Fail. loses 0.40, Suc. 0.10")
    with pytest.raises(TooLittleData):  # first only in the embedding
        example(True, logit_prob=prob, tuned_prob=prob, logit_rank={"fail": [1, 9, 9]})


def test_figure_4_has_each_relations_share_in_the_top():
    ranks = np.full((32, 3), 6)
    ranks[:5, 1], ranks[5:8, 1], ranks[20:29, 2] = 1, 5, 2
    curves = measured(PAIRS, logit_rank=lambda kind: ranks if kind == "fail" else np.full(3, 6))
    table = rank_shares(PAIRS, curves).query("share > 0")
    assert table[["kind", "top", "relation", "layer", "share", "pairs"]].to_numpy().tolist() == [
        ["fail", 1, "a", 0.5, 0.25, 20],
        ["fail", 5, "a", 0.5, 0.4, 20],
        ["fail", 5, "b", 1, 0.9, 10],
    ]


def test_figure_5_counts_large_relations_alike_and_small_ones_not_at_all():
    table = analyses.mean_curves(PAIRS, CURVES, "known", 0)
    means = table.groupby(["relation", "kind"])["mean"].agg(list)
    assert means["all", "suc"] == pytest.approx([0, 0.3, 0.6])
    assert means["all", "fail"] == pytest.approx([0, 0.075, 0.15])
    assert means["small", "hal"] == pytest.approx([0, 0.025, 0.05])
    overall = analyses.overall_curves(PAIRS, CURVES, "known", 0).query("kind == 'suc'")
    assert overall["mean"].tolist() == means["all", "suc"]
    assert overall["relative_depth"].tolist() == [0, 0.5, 1]


def test_figure_5_calls_no_single_relation_a_mean_and_promises_only_the_bands_it_has():
    pairs = PAIRS.assign(direct=PAIRS["relation"] != "b")
    table = analyses.mean_curves(pairs, CURVES, "direct", 0)
    figure = drawn(figures.fig5_mean_curves_direct, table)
    assert [axes.get_title() for axes in figure.axes] == ["a\n(20 pairs)", "small\n(2 pairs)"]
    assert figure.get_suptitle().replace("\n", " ").endswith("where there are enough")
    small = drawn(figures.fig5_mean_curves_direct, table.query("relation == 'small'"))
    assert "too few facts for intervals" in small.get_suptitle()


def test_figure_6_has_each_modules_mean_contribution():
    modules = measured(
        PAIRS,
        attention=lambda _: np.full(2, 7),
        attention_centred=lambda kind: np.array([1, -2]) * SCALES.get(kind, 0),
        mlp=lambda _: np.full(2, 9),
        mlp_centred=lambda _: HEIGHTS * [1, 0],
    )
    table = analyses.mean_contributions(PAIRS, modules, 0).set_index(["kind", "module", "layer"])
    assert table.loc[("hal", "attention", 2), ["mean", "uncentred"]].tolist() == [-1, 7]
    assert table.loc[("suc", "mlp", 1), "mean"] == pytest.approx((16 + 4 + 0.2) / 32)


def test_figure_7_averages_positions_first_and_then_pairs():
    pairs = made_up_pairs(["a"] * 2)
    effects = pd.concat(
        tracked(pairs, kind).iloc[[0, 0, 0, 1]].assign(effect=scale * np.array([1, 2, 3, 10]))
        for kind, scale in SCALES.items()
    ).assign(module="mlp", group="subject: middle", layer=1)
    table = mean_effects(pairs, effects)
    assert table[["effect", "pairs"]].to_numpy().tolist() == [[6, 2], [1.5, 2], [3, 2]]


def test_figure_8_blends_the_curves_of_the_largest_relation():
    table = analyses.mixed_curves(PAIRS, CURVES)
    assert set(table["relation"]) == {"a"}
    ends = table.query("layer == 1")["mean"].tolist()
    assert ends == pytest.approx([0.4, 0.48, 0.56, 0.64, 0.72, 0.8])


def trial_of(wrong, scores, **columns):
    tested = pd.DataFrame({"outcome": np.where(wrong, "wrong", "correct"), **columns})
    return Trial("subject", tested, tested, scores)


def test_the_roc_figure_draws_the_rival_with_the_largest_area():
    accurate, ordered = np.array([-1, -1, -1, 2, 1, 1, 1, 1]), np.array([1, 2, 3, 5, 4, 6, 7, 8])
    scores = {("svm", "x"): accurate}
    scores |= {("shortcut", "token"): accurate, ("shortcut", "template"): ordered}
    table = roc_rows(trial_of(np.arange(8) > 3, scores)).assign(protocol="label_free")
    shortcut = table.query("detector == 'shortcut'")
    assert shortcut["caught"].iloc[[10, 30]].tolist() == [0.75, 1]
    figure = drawn(detector_roc, table)
    labels = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert labels[:2] == ["0.750 svm: x", f"{15 / 16:.3f} shortcut: template"]
    assert style.OUTDATED not in figure.get_suptitle()
    assert style.OUTDATED in drawn(detector_roc, table.drop(columns="auroc")).get_suptitle()


def test_calibration_compares_each_bins_prediction_with_its_rate():
    """Both folds are alike: a quarter of the low scores are wrong, and 85% of the high ones."""
    rows = np.arange(800)
    high = rows % 2 == 1
    wrong = rows // 2 % 20 < np.where(high, 17, 5)
    scores = {("answerlens", "curves_token"): np.where(high, 10.0, -10)}
    tables = calibration_tables(trial_of(wrong, scores, subject=rows, fold=rows // 400), STORED, 0)
    curve = tables["detector_calibration"][["predicted", "observed", "count"]]
    np.testing.assert_allclose(curve, [[0.25, 0.25, 400], [0.85, 0.85, 400]], atol=1e-3)
    summary = tables["detector_in_use"].iloc[0][["accuracy", "brier", "calibration_error"]]
    assert summary.tolist() == pytest.approx([0.8, (0.25 * 0.75 + 0.85 * 0.15) / 2, 0], abs=1e-3)


def test_only_the_papers_protocol_grades_by_the_papers_rule(monkeypatch):
    monkeypatch.setattr("answerlens.recall.detection.tables.held_out_scores", lambda *_: {})
    rows = np.arange(60)
    answers = pd.DataFrame({"subject": rows // 2, "outcome": np.tile(["correct", "wrong"], 30)})
    answers = with_paper_columns(answers.assign(relation="r", known=1, direct=1))
    answers.loc[40:, "paper_outcome"] = "filtered"
    observed = Observed(answers, None, None, None)
    chosen = {
        name: run_trial(observed, "known", name, 0).chosen for name in ("paper", "label_free")
    }
    assert [len(own) for own in chosen.values()] == [40, 60]
