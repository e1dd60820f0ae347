"""The rule from intervals to verdicts: on known cases, in simulation and on published numbers."""

import re
from collections import Counter
from contextlib import suppress
from math import nan

import numpy as np
import pandas as pd
import pytest

import simulation
from answerlens.analysis.intervals import mean_interval
from answerlens.errors import TooLittleData
from answerlens.framework.checks import Check, Finding
from answerlens.framework.evidence import Evidence
from answerlens.recall.measure.positions import NO_MODULES
from answerlens.report.verdicts import (
    FAILS,
    HOLDS,
    INCONCLUSIVE,
    NOT_APPLICABLE,
    PAPER_ONLY,
    TOO_LITTLE,
    judge,
    put_to_test,
)
from answerlens.studies import STUDIES

CLAIMS = {name: study.declared.claims for name, study in STUDIES.items()}


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr("answerlens.analysis.intervals.RESAMPLES", 200)
    monkeypatch.setattr("answerlens.detection.trees.TREES", 1)
    for module in ("hypothesis", "similarity"):
        monkeypatch.setattr(f"answerlens.subspaces.analysis.{module}.SHUFFLES", 199)


@pytest.mark.parametrize("simulate", simulation.SIMULATIONS)
def test_claims_hold_in_a_world_where_they_are_true_and_in_no_other(simulate, few_resamples):
    _, claims = simulation.SIMULATIONS[simulate]
    held = Counter(
        (row["claim"], world)
        for world, trials in [("true", 1), ("opposite", 2), ("edge", 2)]
        for row in simulation.verdicts(simulate, world, trials)
        if row["verdict"] == HOLDS
    )
    assert held == {(claim, "true"): 1 for claim in claims}


def test_every_claim_is_simulated():
    simulated = {(study, c) for study, claims in simulation.SIMULATIONS.values() for c in claims}
    assert simulated == {(study, claim) for study in CLAIMS for claim in CLAIMS[study]}


@pytest.mark.parametrize("clusters", [5, 10, 40])
def test_noise_is_shown_to_be_above_0_in_under_5_percent_of_trials(clusters):
    noise = np.random.default_rng(0).normal(size=(clusters, 1000))
    found = mean_interval(noise, np.arange(clusters), 0)
    assert 0.01 < (found.low > 0).mean() < 0.05


@pytest.mark.parametrize(
    "low, high, bounds, finding",
    [
        (0.1, 0.3, {"above": 0}, Finding.SHOWN),
        (-0.1, 0.3, {"above": 0}, Finding.UNDECIDED),
        (-0.3, -0.1, {"above": 0}, Finding.REFUTED),
        (0, 0, {"above": 0}, Finding.REFUTED),
        (-0.1, 0.005, {"above": 0, "negligible": 0.01}, Finding.REFUTED),
        (-0.005, 0.1, {"below": 0, "negligible": 0.01}, Finding.REFUTED),
        (-0.2, 0.2, {"above": -0.3, "below": 0.3}, Finding.SHOWN),
        (-0.5, 0.5, {"above": -0.3, "below": 0.3}, Finding.UNDECIDED),
        (0.4, 0.5, {"above": -0.3, "below": 0.3}, Finding.REFUTED),
        (nan, nan, {"above": 0}, Finding.UNDECIDED),
    ],
)
def test_only_a_whole_interval_decides(low, high, bounds, finding):
    assert Check("x", "", (low + high) / 2, low, high, **bounds).finding == finding


def spanning(name, low, high):
    return {name: (low + high) / 2, f"{name}_low": low, f"{name}_high": high}


def verdict(claim, **tables):
    evidence = Evidence({name: pd.DataFrame(rows) for name, rows in tables.items()})
    return judge("recall" if claim in CLAIMS["recall"] else "subspaces", claim, evidence)


def contrasts(*rows, pairs=100):
    return [
        {"contrast": name, "queries": queries, "pairs": pairs, "lens": "tuned"}
        | spanning("value", *ends)
        for name, queries, ends in rows
    ]


BELOW, ACROSS, ABOVE = (0.2, 0.4), (0.44, 0.6), (0.6, 0.8)


@pytest.mark.parametrize(
    "paper, strict, expected",
    [
        (BELOW, BELOW, HOLDS),
        (ACROSS, BELOW, HOLDS),
        (ABOVE, BELOW, INCONCLUSIVE),
        (BELOW, ACROSS, INCONCLUSIVE),
        (ACROSS, ACROSS, INCONCLUSIVE),
        (ABOVE, ACROSS, FAILS),
        (BELOW, ABOVE, PAPER_ONLY),
        (ACROSS, ABOVE, FAILS),
        (ABOVE, ABOVE, FAILS),
    ],
)
def test_each_pair_of_findings_gives_its_verdict(paper, strict, expected):
    rows = [("rise_ratio", "paper", paper), ("rise_ratio", "direct", strict)]
    found = verdict("abrupt_rise", contrasts=contrasts(*rows))
    assert found["verdict"] == expected
    assert re.search(r"below 0.5: 0.\d\d \[.* 100 direct pairs .* tuned lens", found["reason"])
    assert verdict("abrupt_rise", contrasts=contrasts(*rows, pairs=29))["verdict"] == TOO_LITTLE


def test_a_verdict_names_its_lens_and_what_the_other_would_say():
    rows = contrasts(("rise_ratio", "paper", BELOW), ("rise_ratio", "direct", BELOW))
    rows += [contrasts(("rise_ratio_other_lens", "direct", ABOVE))[0] | {"lens": "logit"}]
    found = verdict("abrupt_rise", contrasts=rows)
    assert (found["verdict"], found["lens"]) == (HOLDS, "tuned")
    assert "With the logit lens: 0.70 [0.60, 0.80], which would refute it" in found["control"]


def test_a_wide_or_missing_interval_is_inconclusive():
    wide = [
        (f"late_mlp_{n}", q, (-5.02, 5))
        for n in ("fail", "difference")
        for q in ("paper", "direct")
    ]
    subject = [("subject_effect", "known", (0.003, 0.019))]
    subject += [("subject_effect_relative", "known", (-0.001, 0.049))]
    rates = {"facts": 500, "source": "views"} | spanning("correlation", -0.1, 0.1)
    kinds = {"p": 0.14, "cramers_v": 0.16, "within_template": 0.16, "compared": 200}
    found = [
        verdict("late_mlp", contrasts=contrasts(*wide)),
        verdict("subject", contrasts=contrasts(*subject)),
        verdict("error_rate", popularity_correlation=[rates | {"within_relation": nan}]),
        verdict(
            "error_kind", table1_error_kinds=[kinds | {"labelled_by": "rule", "source": "views"}]
        ),
    ]
    assert [row["verdict"] for row in found] == [INCONCLUSIVE] * 4


def detectors(accuracy, over_svm=(0.01, 0.03), over_shortcut=(0.01, 0.03), paper_lead=None):
    rows = [("svm", "both", accuracy), ("svm", "logit", 0.4), ("shortcut", "token", 0.95)]
    return [
        {
            "protocol": protocol,
            "queries": "known",
            "tested": 500,
            "detector": kind,
            "features": name,
        }
        | spanning("accuracy", value - 0.02, value + 0.02)
        | spanning("over_svm", *lead)
        | spanning("over_shortcut", *over_shortcut)
        for protocol, lead in [("paper", paper_lead or over_svm), ("label_free", over_svm)]
        for kind, name, value in rows
    ]


@pytest.mark.parametrize(
    "claim, rows, expected",
    [
        ("detection", detectors(0.85), HOLDS),
        ("detection", detectors(0.85, over_shortcut=(-0.12, -0.08)), PAPER_ONLY),
        ("both_lenses", detectors(0.5, over_svm=(0, 0)), FAILS),
        ("both_lenses", detectors(0.5), INCONCLUSIVE),
        ("both_lenses", detectors(0.7, (0.019, 0.07), paper_lead=(-0.06, 0.02)), HOLDS),
    ],
)
def test_a_detector_must_beat_chance_and_its_rivals(claim, rows, expected):
    assert verdict(claim, table3_detection=rows)["verdict"] == expected


def test_the_model_must_lead_its_controls_and_have_a_sure_peak(few_resamples):
    tables = simulation.subspaces("true", 0)
    behind = tables["controls"].assign(**spanning("lead", -0.5, -0.44))
    assert verdict("own_group", **tables | {"controls": behind})["verdict"] == PAPER_ONLY
    alone = tables["controls"].query("condition == 'model'")
    assert verdict("own_group", **tables | {"controls": alone})["verdict"] == INCONCLUSIVE
    anywhere = tables["peaks"].assign(layer_low=1, layer_high=8)
    found = verdict("gap_peak", **tables | {"peaks": anywhere})
    assert found["verdict"] == INCONCLUSIVE
    assert "largest gap is not shown to be above 1 and below 7" in found["reason"]
    late = tables["peaks"].assign(layer_low=7, layer_high=8)
    assert verdict("lowest_similarity", **tables | {"peaks": late})["verdict"] == PAPER_ONLY


def test_a_dip_in_similarity_that_random_weights_share_does_not_hold(few_resamples):
    tables = simulation.subspaces("edge", 0)
    assert tables["peaks"].iloc[-1][["layer_low", "layer_high"]].tolist() == [4, 4]
    found = verdict("lowest_similarity", **tables)
    assert found["verdict"] == INCONCLUSIVE
    assert "random weights at layer 4 is not shown to be above 0" in found["reason"]


@pytest.mark.parametrize("study", CLAIMS)
def test_with_no_tables_there_is_too_little_data(study):
    assert {judge(study, claim, Evidence({}))["verdict"] for claim in CLAIMS[study]} == {TOO_LITTLE}


def test_what_a_model_lacks_is_not_a_lack_of_data():
    one_lens = [row for row in detectors(0.85) if row["features"] != "both"]
    assert verdict("both_lenses", table3_detection=one_lens)["verdict"] == NOT_APPLICABLE
    for claim in ("late_mlp", "subject"):
        found = verdict(claim, contrasts=[{"note": NO_MODULES}])
        assert (found["verdict"], found["reason"]) == (NOT_APPLICABLE, NO_MODULES)


def test_the_published_numbers_lie_within_our_margins():
    checks = []
    for study, claims in CLAIMS.items():
        for evidence in STUDIES[study].published().values():
            for claim in claims:
                with suppress(TooLittleData):
                    checks.append(put_to_test(study, claim, evidence, strict=False).checks)
    assert len(checks) == 3 * 3 + 4 * 2 + 2
    assert all(check.above < check.value < check.below for test in checks for check in test)
