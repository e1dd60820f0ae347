"""Selection, augmentation and the statistics, on worked examples and on planted data."""

import numpy as np
import pandas as pd
import pytest

from answerlens.errors import InputError
from answerlens.subspaces.analysis import hypothesis, similarity
from answerlens.subspaces.analysis.controls import control_tables, wording_cosines
from answerlens.subspaces.analysis.layers import layer_tables
from answerlens.subspaces.analysis.similarity import Pairs
from answerlens.subspaces.data.augmentation import augment
from answerlens.subspaces.data.questions import COLUMNS, read_questions
from answerlens.subspaces.data.rouge import describe_data, rouge1
from answerlens.subspaces.data.selection import select_questions
from answerlens.subspaces.data.texts import build_texts, end_alike
from answerlens.subspaces.measure.cosines import (
    Question,
    cosine_matrix,
    measure_cosines,
    read_cosines,
)
from answerlens.subspaces.measure.dump import dump_states
from answerlens.subspaces.settings import PAPER_SELECTION, PLAIN_PROMPT, Selection

FAMILY = np.array([0, 0, 0, 1, 1, 2, 2, 2, 3, 3])


def planted(seed, count=30, layers=8, gap_at=None):
    """Tight families of rewrites. At `gap_at`, from 1, the groups lie apart."""
    rng, questions = np.random.default_rng(seed), []
    answers = pd.DataFrame(
        {
            "passage": np.arange(count).repeat(10) // 2,
            "question": np.arange(count).repeat(10),
            "label": np.tile(FAMILY < 2, count).astype(int),
            "family": np.tile(FAMILY, count),
            "rewrite": np.tile(np.diff(FAMILY, prepend=-1) == 0, count).astype(int),
            "answer": "text",
        }
    )
    for _, own in answers.groupby("question"):
        states = (
            1 + rng.normal(size=(4, layers, 32))[FAMILY] + 0.2 * rng.normal(size=(10, layers, 32))
        )
        if gap_at:
            states[:, gap_at - 1] += 2 * np.outer(2 * own["label"] - 1, rng.normal(size=32))
        questions.append(Question.of(own, cosine_matrix(states)))
    return questions, answers


def one_question(true, false, passage="A passage.", name="q"):
    labelled = [(1, text) for text in true] + [(0, text) for text in false]
    return pd.DataFrame([(name, name, *row, passage, "Why?") for row in labelled], columns=COLUMNS)


def test_muserc_gives_the_papers_selection(real_data):
    read = read_questions([real_data / f"muserc/{name}.jsonl" for name in ("train", "val")])
    row = describe_data(select_questions(read, Selection(**PAPER_SELECTION)).answers).iloc[0]
    assert row[["passages", "questions", "answers"]].tolist() == [164, 217, 968]
    assert row[["true_length", "false_length"]].round(1).tolist() == [64.7, 56.5]
    assert row[["true_rouge1", "false_rouge1"]].round(2).tolist() == [0.37, 0.30]


def test_a_rule_that_removes_most_names_its_setting(caplog):
    parts = [one_question(["a b", "c d"], ["e f", text], name=text) for text in ("g h", "i", "j")]
    sieve = select_questions(pd.concat(parts), Selection(min_words=2))
    assert sieve.counts()["questions"].tolist() == [3, 3, 1]
    assert "2 of 3. `subspaces.selection.min_words` changes it" in caplog.text


@pytest.mark.parametrize(
    "first, second, score",
    [
        ("Кошка сидит на окне.", "кошка спит на тёплом окне", 2 * 3 / (4 + 5)),
        ("да да да", "Да, нет", 2 * 1 / (3 + 2)),
        ("Ёжик", "ежик", 0),
        ("чай", "чаи\u0306", 1),
        ("北京大学", "北京", 2 * 2 / (4 + 2)),
    ],
)
def test_rouge_on_worked_examples(first, second, score):
    assert rouge1(first, second) == pytest.approx(score)


def test_the_least_similar_rewrites_fill_each_group():
    answers = one_question(["red apple pie.", "red cherry pie!"], ["old shoe", "old hat"])
    rewrites = {
        "red apple pie.": ["red apple tart", "", "Red apple pie"],
        "red cherry pie!": ["crimson fruit cake.", "old shoe"],
        "old hat": ["worn cap."],
    }
    sieve = select_questions(answers, Selection())
    augment(sieve, rewrites, 3, None)
    added = sieve.answers[sieve.answers["rewrite"] == 1]
    assert added[["answer", "family"]].to_numpy().tolist() == [
        ["crimson fruit cake!", 1],
        ["worn cap", 3],
    ]
    with pytest.raises(InputError, match="rewrites bring both groups to 4"):
        augment(select_questions(answers, Selection()), rewrites, 4, None)


def test_a_translation_is_no_rewrite():
    answers = one_question(["Паром опоздал", "Был туман"], ["Сломался мотор", "Купили Apple"])
    rewrites = {
        "Паром опоздал": ["The ferry was late", "Паром задержался"],
        "Купили Apple": ["They bought Apple", "Приобрели Apple"],
    }
    augment(sieve := select_questions(answers, Selection()), rewrites, 3, None)
    added = sieve.answers.query("rewrite == 1")["answer"]
    assert added.tolist() == ["Паром задержался", "Приобрели Apple"]


def test_answers_end_in_the_same_mark():
    assert end_alike(["a!", "b!"]) == ["a!", "b!"]
    assert end_alike(["a!", "b", "c ."]) == ["a.", "b.", "c."]


@pytest.mark.parametrize("variant", similarity.VARIANTS)
def test_similarity_equals_loops(variant):
    [question], _ = planted(0, count=1, layers=1)
    counts = {
        "paper": lambda a, b: True,
        "no_self": lambda a, b: a != b,
        "cross_family": lambda a, b: FAMILY[a] != FAMILY[b],
        "originals": lambda a, b: a != b,
    }[variant]
    taking_part = [a for a in range(10) if question.original[a] or variant != "originals"]
    true, false = ([a for a in taking_part if question.label[a] == label] for label in (1, 0))
    expected = [
        np.mean([np.mean([question.cosine[0, a, b] for b in to if counts(a, b)]) for a in of])
        for of, to in [(true, true), (true, false), (false, false)]
    ]
    np.testing.assert_allclose(Pairs.of(question, variant).categories()[0], expected)


def test_a_planted_gap_is_found_at_its_layer():
    questions, answers = planted(0, gap_at=5)
    tests = hypothesis.hypothesis_tables(questions, answers, 0)["table6_tests"]
    assert (tests["permutation_p"] < 0.001).all()
    assert (tests["gap_low"] > 0).all()
    layers = layer_tables(questions, answers, None)
    assert set(layers["table7_group_dif"]["mode"]) == {5}
    modes = layers["appendix_e_layers"].groupby("criterion")["mode"].agg(set).to_dict()
    assert modes == {"min_abs": {5}, "neg_dif": {5}, "pos_dif": {6}}
    tables = control_tables(questions, {"random_weights": planted(1)[0]}, 0)
    assert set(tables["peaks"][["layer", "layer_low", "layer_high"]].to_numpy().flat) == {5}
    control = tables["controls_by_layer"].query("condition == 'random_weights'").set_index("layer")
    assert control["lead"].idxmax() == 5
    assert control["lead_low"][5] > 0.3


def test_tight_families_fool_the_papers_test_and_not_the_permutation_test(monkeypatch):
    for module in (hypothesis, similarity):
        monkeypatch.setattr(module, "SHUFFLES", 199)
    monkeypatch.setattr("answerlens.analysis.intervals.RESAMPLES", 50)
    tests = []
    for seed in range(200):
        questions, _ = planted(seed, count=12, layers=2)
        means = [hypothesis.Means.of(questions, name, seed) for name in ("paper", "cross_family")]
        tests.append(hypothesis.hypothesis_tests(means, seed))
    tests = pd.concat(tests)
    assert (tests.query("variant == 'paper'")["p"] < 0.05).all()
    rejected = (tests["permutation_p"] < 0.05).groupby([tests["variant"], tests["group"]]).mean()
    assert 0.01 < rejected.min() <= rejected.max() <= 0.10


def test_the_wording_control_sees_shared_words():
    answers = one_question(["red apple", "red apples"], ["old shoe", "old shoes"])
    questions = wording_cosines(select_questions(answers, Selection()).answers)
    assert control_tables(questions, {}, 0)["controls"]["rate"].item() == 1


def test_a_question_beyond_the_context_is_left_out_and_counted(tiny_model, tmp_path):
    parts = [
        one_question(["a", "b"], ["c", "d"], "word " * length, name=str(length))
        for length in (2000, 3)
    ]
    answers = build_texts(select_questions(pd.concat(parts), Selection()).answers, PLAIN_PROMPT)
    dump_states(tiny_model("llama"), answers, tmp_path / "0.h5")
    measure_cosines(answers, [tmp_path / "0.h5"], tmp_path / "cosines.h5")
    tables = hypothesis.hypothesis_tables(
        read_cosines(answers, tmp_path / "cosines.h5"), answers, 0
    )
    assert tables["table5_similarity"][["questions", "too_long"]].iloc[0].tolist() == [1, 1]
    assert "at least 3 questions" in tables["table6_tests"]["note"].item()
