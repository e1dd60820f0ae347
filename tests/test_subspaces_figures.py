"""The numbers that subspaces' figures draw, against loops over pairs of answers."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest

from answerlens.subspaces.analysis.controls import control_tables, read_controls
from answerlens.subspaces.analysis.hypothesis import hypothesis_tables
from answerlens.subspaces.analysis.layers import layer_tables
from answerlens.subspaces.analysis.similarity import CATEGORIES
from answerlens.subspaces.data.texts import answers_to_measure
from answerlens.subspaces.measure.cosines import Question, cosine_matrix

ROWS, LAYERS = np.arange(30), range(3)
ANSWERS = pd.DataFrame(
    {"passage": ROWS // 5, "question": ROWS // 5, "label": 1 * (ROWS % 5 < 2), "family": ROWS % 5}
).assign(rewrite=0, answer=ROWS.astype(str))
STATES = np.random.default_rng(0).normal(size=(len(ROWS), len(LAYERS), 4))
QUESTIONS = [
    Question.of(own, cosine_matrix(STATES[own.index])) for _, own in ANSWERS.groupby("question")
]
LABELS = {"true": 1, "false": 0}


def members(question, label):
    return [row for row in range(5 * question, 5 * question + 5) if ANSWERS["label"][row] == label]


def similarity(row, label, layer, itself=True):
    one = STATES[row, layer]
    others = [STATES[other, layer] for other in members(row // 5, label) if itself or other != row]
    return np.mean(
        [one @ other / np.hypot.reduce(one) / np.hypot.reduce(other) for other in others]
    )


def leads(question, label, layer, itself=True):
    return [
        similarity(row, label, layer, itself) - similarity(row, 1 - label, layer)
        for row in members(question, label)
    ]


@pytest.fixture(scope="module")
def tables():
    return layer_tables(QUESTIONS, ANSWERS, None)


@pytest.mark.parametrize(
    "name, group",
    [("fig3_to_false_group", "false"), ("fig4_to_true_group", "true"), ("fig5_averages", "true")],
)
def test_figures_3_to_5_have_the_first_questions_similarities(tables, name, group):
    expected = [similarity(row, LABELS[group], layer) for row, layer in product(range(5), LAYERS)]
    assert tables[name][f"to_{group}"].tolist() == pytest.approx(expected, abs=1e-6)


def test_figure_6_has_each_questions_means_and_table_5s_shuffles():
    tables = hypothesis_tables(QUESTIONS, ANSWERS, 0)
    drawn = tables["fig6_distributions"].query("variant == 'paper'")
    cross = [
        np.mean([similarity(row, 0, layer) for row, layer in product(members(q, 1), LAYERS)])
        for q in range(6)
    ]
    assert drawn.query("labels == 'real'")["cross"].tolist() == pytest.approx(cross, abs=1e-6)
    shuffled = drawn.query("labels == 'shuffled'")[list(CATEGORIES)].mean()
    table5 = tables["table5_similarity"].iloc[0][[f"shuffled_{name}" for name in CATEGORIES]]
    assert shuffled.tolist() == pytest.approx(table5.tolist())


@pytest.mark.parametrize("group", LABELS)
def test_figures_7_and_8_have_each_questions_largest_gap_and_its_layer(tables, group):
    gaps = np.array([[np.mean(leads(q, LABELS[group], at)) for at in LAYERS] for q in range(6)])
    wanted = f"variant == 'paper' and group == '{group}'"
    largest = tables["fig7_largest_group_dif"].query(wanted)["group_dif"]
    assert largest.tolist() == pytest.approx(gaps.max(1), abs=1e-6)
    counts = tables["fig8_group_dif_layers"].query(wanted)["questions"]
    assert counts.tolist() == [Counter(gaps.argmax(1))[at] for at in LAYERS]


def test_separation_has_the_strict_gap_and_the_own_group_rate_at_each_layer():
    table = control_tables(QUESTIONS, {}, 0)["separation_by_layer"]
    means = table.groupby(["measure", "series"])["mean"].agg(list)
    true, false = (
        np.array([[leads(q, label, at, itself=False) for at in LAYERS] for q in range(6)])
        for label in (1, 0)
    )
    assert means["true_gap", "cross_family"] == pytest.approx(true.mean((0, 2)), abs=1e-6)
    assert means["false_gap", "cross_family"] == pytest.approx(false.mean((0, 2)), abs=1e-6)
    nearer = np.concatenate([true, false], axis=2) > 0
    assert means["own_group_rate", "model"] == pytest.approx(nearer.mean((0, 2)))


def test_without_passages_the_main_run_is_not_its_own_control():
    texts = pd.DataFrame({"text": ["Why? So."], "text_without_passage": ["Why? So."]})
    assert [len(answers_to_measure(texts, name)) for name in ("", "no_passage")] == [1, 0]
    tables = control_tables(QUESTIONS, read_controls(texts, ["no_passage/cosines.h5"], False), 0)
    control = tables["controls"].set_index("condition").loc["no_passage"]
    assert "would be the main run again" in control["note"]
    assert "lead" not in control
    assert "no_passage" not in set(tables["separation_by_layer"]["series"])
