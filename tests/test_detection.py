"""Table 3's protocols and detectors, on planted curves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from answerlens.analysis.intervals import auroc_interval, mean_interval
from answerlens.detection.detector import Detector
from answerlens.detection.probe import probe_scores, ridge_probes
from answerlens.errors import InputError
from answerlens.io.measurements import Measurements
from answerlens.recall.data.pairs import output_tokens
from answerlens.recall.detection.baselines import Observed
from answerlens.recall.detection.protocols import PROTOCOLS, choose_queries, splits
from answerlens.recall.detection.tables import (
    detection_rows,
    detection_tables,
    run_trial,
    store_detector,
)
from simulation import Letters, with_paper_columns


def planted(count=1600, shuffled=False):
    """Wrong queries have a higher entropy, which the svm does not see, and a lower probability."""
    rng, rows = np.random.default_rng(0), np.arange(count)
    wrong = rng.random(count) < 0.7
    labels = rng.permutation(wrong) if shuffled else wrong
    answers = pd.DataFrame(
        {
            "fact": rows // 4,
            "subject": rows // 4 % (count // 8),  # each in two facts, of different relations
            "relation": (rows // 4 % 7).astype(str),
            "template": (rows % 4).astype(str),
            "outcome": np.where(labels, "wrong", "correct"),
            "first_token": rng.integers(20, size=count),
        }
    ).assign(known=1, direct=1, step=0, prompt="A prompt", object_token=lambda t: t["first_token"])

    def signal(strength, points=5):
        return rng.normal(size=(count, points)) + strength * wrong[:, None]

    index = pd.MultiIndex.from_frame(output_tokens(answers, False))
    curves = {"logit/prob": 1 / (1 + np.exp(signal(0.5))), "logit/entropy": signal(1.2)}
    vectors = {"state": signal(0.5, 8), "unembedding": signal(0)}
    measured = (Measurements(index, arrays, {"model": "m"}) for arrays in (curves, vectors))
    return Observed(with_paper_columns(answers), *measured, Letters())


@pytest.mark.parametrize(
    "protocol, unit", [("label_free", "subject"), ("new_relations", "relation")]
)
def test_nothing_is_on_both_sides_of_a_split(protocol, unit):
    chosen = choose_queries(planted().answers, "known", 0)
    assert (pd.crosstab(chosen["relation"], chosen["outcome"]).diff(axis=1)["wrong"] == 0).all()
    folds = splits(chosen, protocol, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(chosen)))
    for train, test in folds:
        assert not set(chosen[unit].iloc[train]) & set(chosen[unit].iloc[test])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_with_shuffled_labels_every_detector_is_at_chance(protocol):
    trial = run_trial(planted(shuffled=True), "known", protocol, 0)
    assert {detector for detector, _ in trial.scores} == {"svm", "shortcut", "probe", "answerlens"}
    for name in trial.scores:
        assert abs(trial.hits(name).mean() - 0.5) < 4 * 0.5 / len(trial.tested) ** 0.5, name


def test_a_planted_signal_is_found_with_a_paired_lead():
    rows = detection_rows(run_trial(planted(), "known", "label_free", 0), 0).set_index("detector")
    assert rows.loc["answerlens", "over_svm_low"] > 0.1
    assert rows.loc["answerlens", "over_shortcut_low"] > 0.1
    assert min(rows.loc[["svm", "probe"], "auroc_low"]) > 0.6


@pytest.mark.parametrize("protocol", ["paper", "label_free"])
def test_the_probe_equals_scikit_learns(protocol):
    observed = planted(400)
    states = (observed.vectors.arrays["state"] * np.arange(1, 9) + 30).astype(np.float16)
    wrong, folds = (
        (observed.answers["outcome"] == "wrong").to_numpy(),
        splits(observed.answers, protocol, 0),
    )
    plain, wide = make_pipeline(StandardScaler(), RidgeClassifier(2 * 8)), states.astype(float)
    expected = [plain.fit(wide[a], wrong[a]).decision_function(wide[b]) for a, b in folds]
    np.testing.assert_allclose(
        probe_scores(states, wrong, folds), np.concatenate(expected), atol=1e-4
    )


@pytest.mark.parametrize("rows, width", [(40, 300), (3000, 40)])
def test_probes_solved_together_are_exact_on_states_that_vary_together(rows, width):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, width)) + 9
    states += 0.3 * rng.normal(size=states.shape)
    wrong, half = states[:, 2] + rng.normal(size=rows) > 9, np.arange(rows // 2)
    states[:, 0], states[half, 1] = 3, 7  # constant in all rows, and in those of one probe
    sets = [half, np.arange(rows), half[:0]]
    *probes, untrained = ridge_probes(states, wrong, sets)
    for probe, own in zip(probes, sets, strict=False):
        plain = make_pipeline(StandardScaler(), RidgeClassifier(2 * width))
        expected = plain.fit(states[own], wrong[own]).decision_function(states)
        np.testing.assert_allclose(probe.log_odds(states), expected, atol=1e-4)
    assert not untrained.log_odds(states).any()


def test_ours_sees_no_answer_relation_or_template():
    observed = planted(80)
    keys = output_tokens(observed.answers, False)
    blind = Observed(observed.answers[["prompt"]], observed.curves, observed.vectors, Letters())
    np.testing.assert_array_equal(blind.tree_features(keys), observed.tree_features(keys))


def test_the_shipped_detector_is_calibrated_at_the_natural_balance(tmp_path):
    observed = planted()
    tables = store_detector(observed, run_trial(observed, "all", "label_free", 0), tmp_path, 0)
    [summary] = tables["detector_in_use"].to_dict("records")
    assert summary["wrong_share"] == pytest.approx(0.7, abs=0.03)
    assert summary["calibration_error"] < 0.03
    assert (tmp_path / "trees.txt").read_text().startswith("tree\n")
    features = observed.tree_features(output_tokens(observed.answers, False))
    assert Detector.load(tmp_path).probability(features).mean() == pytest.approx(0.7, abs=0.03)
    assert Detector.load(tmp_path).scorer.log_odds(features).std() > 1


@pytest.mark.parametrize(
    "count, shuffled, reason",
    [
        (16, False, "under 10 of each"),
        (80, False, "but on 80"),
        (800, True, "beat guessing"),
    ],
)
def test_no_detector_is_shipped_that_cannot_be_trusted(count, shuffled, reason, tmp_path):
    observed = planted(count, shuffled)
    detection_tables(observed, "all", 0, tmp_path)
    with pytest.raises(InputError, match=reason):
        Detector.load(tmp_path)


def test_auroc_equals_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    truth = rng.random(500) < 0.3
    scores = (rng.normal(size=500) + truth).round()
    found = auroc_interval(scores, truth, np.arange(500), 0)
    assert found.mean == pytest.approx(roc_auc_score(truth, scores))
    draws = rng.integers(500, size=(200, 500))
    plain = np.percentile([roc_auc_score(truth[d], scores[d]) for d in draws], [2.5, 97.5])
    assert [found.low, found.high] == pytest.approx(plain, abs=0.012)


def test_an_interval_resamples_whole_clusters():
    values = np.random.default_rng(0).normal(size=100)
    found = mean_interval(values.repeat(25), np.arange(100).repeat(25), 0)
    assert found.high - found.low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)
    assert np.isnan(mean_interval(values, [0] * 100, 0).low)
