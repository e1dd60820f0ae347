"""The qa study's detector, baselines and tables, on planted states."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simulation
from answerlens.analysis.intervals import auroc_lead_interval
from answerlens.detection.detector import Detector
from answerlens.detection.folds import grouped_folds
from answerlens.errors import InputError
from answerlens.qa.analysis import examples
from answerlens.qa.analysis.curves import contrasts, mean_curves
from answerlens.qa.detection import stacking
from answerlens.qa.detection.inputs import features, signals
from answerlens.qa.detection.tables import accuracy_by_share, detection_tables, shuffled_rows
from answerlens.qa.detection.training import OURS, score_answers


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("answerlens.analysis.intervals.RESAMPLES", 200)


@pytest.fixture
def planted():
    """The last 100 answers are transfer, the first of them close to a trained one."""
    answers, observed = simulation.planted_answers("true", 0, 400)
    answers.loc[300:, ["data", "protocol"]] = ["new.csv", "transfer"]
    answers.loc[300, ["cluster", "near_trained"]] = [0, 1]
    answers.loc[1, "outcome"] = "refused"
    return answers, observed


def test_a_signal_beyond_any_in_training_counts_as_the_furthest_one(planted, tmp_path):
    """A bare name is far less probable than any sentence that a chat model writes itself."""
    answers, observed = planted
    detection_tables(answers, observed, "", 0, tmp_path)
    detector, values = Detector.load(tmp_path), features(observed.at(answers.index[:300].drop(1)))
    at_edge, beyond = values[:5].copy(), values[:5].copy()
    last = slice(-signals(observed.arrays).shape[1], None)
    at_edge[:, last], beyond[:, last] = values[:, last].max(0), 1e3
    np.testing.assert_allclose(
        detector.probability(beyond), detector.probability(at_edge), atol=1e-4
    )
    assert len(set(detector.probability(beyond))) == 5


def test_the_stack_is_the_plain_nested_one():
    rng = np.random.default_rng(0)
    wrong = rng.random(150) < 0.6
    *views, signals = rng.normal(size=(3, 150, 6)) + 0.4 * wrong[:, None]
    table = pd.DataFrame({"outcome": np.where(wrong, "wrong", "correct"), "cluster": range(150)})
    (train, test), *others = folds = grouped_folds(table, "cluster", 0, even=True)

    def stage_one(rows, scored):
        ridge = make_pipeline(StandardScaler(), RidgeClassifier(stacking.PROBE_PENALTY * 6))
        scores = [ridge.fit(v[rows], wrong[rows]).decision_function(v[scored]) for v in views]
        return np.column_stack([*scores, signals[scored]])

    inner = np.vstack([stage_one(np.setdiff1d(train, own), own) for _, own in others])
    second = make_pipeline(StandardScaler(), LogisticRegression(alpha=stacking.PENALTY, tol=1e-8))
    second.fit(inner, np.concatenate([wrong[own] for _, own in others]))
    ours, _ = stacking.fit_stacks(views, signals, wrong, folds)[0]
    np.testing.assert_allclose(
        ours.log_odds(np.hstack([*views, signals])[test]),
        second.decision_function(stage_one(train, test)),
        atol=2e-3,
    )


def test_a_folds_outcomes_reach_neither_its_scorer_nor_its_calibration():
    rng = np.random.default_rng(0)
    wrong, (*views, signals) = rng.random(100) < 0.5, rng.normal(size=(3, 100, 4))
    folds = list(KFold().split(wrong))
    flipped = wrong ^ np.isin(np.arange(100), folds[0][1])
    first, second = (
        calibration.probability(stack.log_odds(np.hstack([*views, signals])))
        for labels in (wrong, flipped)
        for stack, calibration in stacking.fit_stacks(views, signals, labels, folds)[:1]
    )
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_transfer_outcomes_reach_no_score(planted):
    answers, observed = planted
    flipped = answers.assign(outcome=answers["outcome"].where(answers.index < 300, "wrong"))
    first, second = (score_answers(each, observed, "", 0).scores for each in (answers, flipped))
    pd.testing.assert_frame_equal(pd.DataFrame(first), pd.DataFrame(second))


def test_near_duplicates_cannot_give_their_outcome_away():
    """Each answer has a twin with the same states and outcome, which is otherwise random."""
    answers, observed = simulation.planted_answers("opposite", 0, 200, width=200)
    answers["outcome"] = answers["outcome"].to_numpy()[answers.index // 2 * 2]
    for values in observed.arrays.values():
        values[1::2] = values[::2]

    def auroc(groups):
        scores = score_answers(answers.assign(cluster=groups), observed, "", 0).scores[OURS]
        return roc_auc_score(answers["outcome"] == "wrong", scores)

    assert auroc(answers.index // 2) < 0.65 < 0.9 < auroc(answers.index)


def test_the_tables_follow_from_the_answers_and_the_stored_detector(planted, tmp_path):
    tables = detection_tables(*planted, "", 0, tmp_path)
    answers, rows = tables["answers"], tables["detection"].set_index(["protocol", "detector"])
    for protocol, own in {"held_out": answers[:300].drop(1), "transfer": answers[301:]}.items():
        ours, wrong = rows.loc[protocol, "answerlens"], own["outcome"] == "wrong"
        assert ours["tested"] == len(own)
        assert ours["auroc"] == pytest.approx(roc_auc_score(wrong, own["p_hallucination"]))
        assert ours["over_best"] == pytest.approx(
            ours["auroc"] - rows.loc[protocol]["auroc"].drop("answerlens").max()
        )
        assert rows.loc[(protocol, "p_true"), "auroc"] == pytest.approx(
            roc_auc_score(wrong, own["p_true"])
        )
    stored = Detector.load(tmp_path).probability(features(planted[1].arrays))
    np.testing.assert_allclose(stored[301:], answers["p_hallucination"][301:], atol=1e-6)
    assert examples.answers(tables["answers"])["answer"].iloc[0].startswith("It is ⟦Lima⟧")

    (tmp_path / "weights.json").write_text("[")
    with pytest.raises(InputError, match=r"weights.json: the detector is damaged"):
        Detector.load(tmp_path)


def test_with_shuffled_outcomes_intervals_cover_a_half(planted):
    rows = shuffled_rows(*planted, 0)
    assert len(rows) == 8
    assert ((rows["auroc_low"] < 0.5) & (rows["auroc_high"] > 0.5)).all()
    assert ((rows["auroc_high"] - rows["auroc_low"]) < 0.16).all()


def test_too_few_correct_answers_give_notes_and_no_detector(planted, tmp_path):
    answers, observed = planted
    tables = detection_tables(answers.assign(outcome="wrong"), observed, "", 0, tmp_path)
    assert "0 correct and 300 wrong answers" in tables["detection"]["note"].item()
    with pytest.raises(InputError, match="has no detector"):
        Detector.load(tmp_path)


def test_the_lead_is_paired():
    rng = np.random.default_rng(0)
    wrong = rng.random(300) < 0.5
    scores = wrong + rng.normal(size=300)
    lead = auroc_lead_interval(scores + 0.1 * wrong, scores, wrong, np.arange(300), 0)
    assert 0 < lead.low < lead.mean < lead.high < 0.04  # either's own interval is 0.1 wide


def test_accuracy_by_share_by_hand():
    wrong = np.array([1, 0, 1, 0], bool)
    table = accuracy_by_share(np.array([0.9, 0.1, 0.2, 0.3]), wrong, np.arange(4), 0)
    assert table["accuracy"][4::5].tolist() == pytest.approx([1, 1 / 2, 2 / 3, 1 / 2])


def test_curves_and_contrasts_by_hand(planted):
    answers, observed = planted
    prob, outcome = observed.arrays["curves/prob"][:300], answers["outcome"][:300].to_numpy()
    curves = mean_curves(answers, observed, 0).set_index(["measure", "outcome"])
    np.testing.assert_allclose(
        curves.sort_index().loc[("probability", "wrong"), "mean"], prob[outcome == "wrong"].mean(0)
    )
    rise = np.diff(prob[:, 4:8]).max(1, initial=0)  # blocks 5 to 7 of 8
    row = contrasts(answers, observed, 0).iloc[0]
    expected = rise[outcome == "wrong"].mean() / rise[outcome == "correct"].mean()
    assert (row["contrast"], row["ratio"]) == ("rise", pytest.approx(expected))
