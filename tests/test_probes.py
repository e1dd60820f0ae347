"""The probes: against scikit-learn, on states with a planted direction, and on statements."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

import answerlens
from answerlens.cli.check import describe_run
from answerlens.errors import InputError
from answerlens.studies import load_settings
from answerlens.subspaces.data.statements import read_statements
from answerlens.subspaces.probes import figures
from answerlens.subspaces.probes.fitting import PENALTY, Fits
from answerlens.subspaces.probes.protocols import protocol
from answerlens.subspaces.probes.scores import probe_layers
from answerlens.subspaces.probes.tables import joined, probe_rows, wording_scores
from project import Project
from simulation import planted_probes, planted_texts


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("answerlens.analysis.intervals.RESAMPLES", 200)


def test_fits_made_together_are_those_that_scikit_learn_makes_alone():
    rng = np.random.default_rng(0)
    truth, trained = rng.random((300, 3)) < 0.3, rng.random((300, 3)) < [0.3, 0.6, 0.9]
    states = (rng.normal(size=(300, 20)) + truth[:, :1]) * rng.uniform(0.1, 9, 20) + 50
    states[~trained[:, 0]] += 5  # which the first fit must not notice
    fits = Fits(states, trained, truth)
    logistic, mass_mean = fits.logistic(), fits.mass_mean()
    for fit, (rows, labels) in enumerate(zip(trained.T, truth.T, strict=True)):
        weights = np.where(labels, 1 / labels[rows].mean(), 1 / (~labels[rows]).mean())[rows] / 2
        scaled = StandardScaler().fit(states[rows], sample_weight=weights).transform(states)
        plain = LogisticRegression(alpha=PENALTY * 20, tol=1e-8)
        expected = plain.fit(scaled[rows], labels[rows], weights).decision_function(scaled)
        np.testing.assert_allclose(logistic[:, fit], expected, rtol=0.03, atol=0.05)
        true, false = states[rows & labels].mean(0), states[rows & ~labels].mean(0)
        expected = (states - (true + false) / 2) @ (true - false) / 2
        np.testing.assert_allclose(mass_mean[:, fit], expected, atol=1e-2)


@pytest.mark.parametrize("topics", [0, 6])
def test_a_planted_direction_is_found_at_its_layer_and_none_is_found_in_noise(topics):
    items = planted_texts(topics, 600)
    tables = planted_probes(items, 0, (2, 0))
    real = tables["probes"].query("probe in ('logistic', 'mass_mean')")
    assert set(real["layer"]) == {2}
    assert real["accuracy"].between(0.94, 1).all()  # the best that can be is 0.977
    curves = tables["probe_accuracy"]
    planted = curves["probe"].isin(["logistic", "mass_mean"]) & (curves["layer"] == 2)
    assert curves["mean"][~planted].between(0.4, 0.6).all()
    noise = planted_probes(items, 0, (0, 0))["probes"]
    assert noise[["accuracy", "auroc"]].stack().between(0.41, 0.59).all()


def test_a_direction_of_words_that_go_together_fails_on_negations():
    items = planted_texts(6)
    found = planted_probes(items, 0, (2, 0), side=items["label"] ^ items["negated"])
    assert found["probes"].query("protocol == 'negated'")["accuracy"].iloc[0] < 0.1


@pytest.mark.parametrize("name", ["held_out", "new_topics", "negated"])
def test_the_labels_of_a_tested_fold_change_neither_its_layer_nor_its_scores(name):
    items = planted_texts(6)
    states, own = np.random.default_rng(0).normal(size=(5, 240, 8)), protocol(name, items, 0)
    unit = {"held_out": "item", "new_topics": "topic", "negated": "negated"}[name]
    fold = own.fold == own.tested_folds[0]
    assert not set(items[unit][fold]) & set(items[unit][~fold])
    before, after = (
        probe_layers(states, items.assign(label=items["label"] ^ flipped), 0)[name, "logistic"]
        for flipped in (0, fold)
    )
    fold = fold[own.tested]
    np.testing.assert_allclose(before.held_out[:, fold], after.held_out[:, fold], atol=0.03)
    np.testing.assert_allclose(before.inner[:, 0], after.inner[:, 0], atol=0.02)


def test_the_tables_and_figures_hold_the_numbers_of_the_scores():
    rng = np.random.default_rng(0)
    items = planted_texts().assign(label=lambda _: 1 * (rng.random(240) < 0.25))
    items["answer"] = np.where(items["label"], "yes indeed", "no never")
    states = rng.normal(size=(1, 240, 8)) + 0.5 * items["label"].to_numpy()[:, None]
    probed = probe_layers(states, items, 0)
    tables = joined(probe_rows(items, probed, True, 0))
    scores, table = probed["held_out", "logistic"].held_out[0], tables["probes"].set_index("probe")
    accuracy = balanced_accuracy_score(items["label"], scores > 0)
    assert table["accuracy"][["logistic", "wording"]].tolist() == pytest.approx([accuracy, 1])
    assert table["logistic_lead"]["wording"] == pytest.approx(accuracy - 1)

    figures.probe_accuracy(figure := Figure(), tables["probe_accuracy"].assign(model="m"))
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}
    assert lines["logistic"] == pytest.approx([accuracy])
    figures.probe_direction(figure := Figure(), tables["probe_direction"].assign(model="m"))
    shares, edges, _ = figure.axes[0].patches[0].get_data()
    true = scores[items["label"] == 1]
    assert shares[:5].sum() == pytest.approx((true < edges[5]).mean())


@pytest.mark.parametrize(
    "items, reason",
    [
        (planted_texts(1), "needs two topics"),
        (planted_texts(count=18), "there are 9 and 9"),
        (planted_texts(2).assign(label=lambda own: own["topic"]), "lacks true or false texts"),
    ],
)
def test_what_cannot_be_probed_gets_a_note(items, reason):
    assert reason in "".join(planted_probes(items, 0, (1, 0))["probes"]["note"].dropna())


def test_a_file_is_a_topic_and_its_negations_share_its_items(tmp_path):
    files = {
        "Реки.csv": "Фраза;label\nВолга — река.;да\nУрал — море;нет\nЛена — река.;1\n",
        "neg_реки.csv": "Фраза;label\nВолга — не река.;0\nУрал — не море.;1\nЛена — река.;0\n",
        "more.csv": "statement,label\n水是液体。,1\n水是液体。,1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    table, counts, _ = read_statements([tmp_path / name for name in files], {"statement": "Фраза"})
    assert table.to_numpy().tolist() == [
        ["реки", 0, "реки/волга", 1, "Волга — река."],
        ["реки", 0, "реки/урал", 0, "Урал — море."],
        ["реки", 1, "реки/волга", 0, "Волга — не река."],
        ["реки", 1, "реки/урал", 1, "Урал — не море."],
        ["more", 0, "more/#1", 1, "水是液体。"],
    ]
    assert counts["removed"].tolist() == [0, 2, 1]


def test_twins_are_held_out_together_so_that_wording_stays_at_chance(tmp_path):
    rng, places = np.random.default_rng(0), ["Peru", "Chile", "Chad", "Mali"]
    names = ["".join(rng.choice(list("abcdefghijklmnop"), 8)) for _ in range(100)]
    table = pd.DataFrame(
        {"statement": f"The city of {name} is in {place}.", "label": label}
        for name in names
        for label, place in enumerate(rng.choice(places, 2, replace=False))
    )
    table.to_csv(tmp_path / "cities.csv", index=False)
    negated = table.assign(statement=table["statement"].str.replace(" is ", " is not "))
    negated.sample(150, random_state=0).to_csv(tmp_path / "neg_cities.csv", index=False)
    both = read_statements(sorted(tmp_path.iterdir()), {}).statements
    assert both["item"].tolist() == [f"cities/{text.split()[3]}" for text in both["statement"]]
    items = both[:200]
    scores = wording_scores(items, protocol("held_out", items, 0)).held_out[0]
    assert 0.4 < balanced_accuracy_score(items["label"], scores > 0) < 0.6


def test_statements_that_cannot_be_meant_are_named(tmp_path, caplog):
    (path := tmp_path / "neg_a.csv").write_text("statement,label\nNot so,1\nNor so,0\n")
    read_statements([path], {})
    assert caplog.messages == ["subspaces.statements: 'neg_a' negates no file named 'a'."]
    path.write_text("statement,label\nNot so,1\n")
    with pytest.raises(InputError, match="both true and false"):
        read_statements([path], {})


@pytest.mark.parametrize(
    "keys, reason",
    [
        ({}, "needs `data`, or `statements`"),
        ({"statements": "a.csv", "probes": False}, "only the probes read"),
        ({"statements": "a.csv", "train_layers": {}}, "`train_layers` needs questions"),
    ],
)
def test_settings_that_cannot_work_are_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        load_settings({"run": "a", "models": {"m": {"source": "a/b"}}, "subspaces": keys})


def test_statements_run_to_the_report_without_questions(tmp_path, taught_folder, monkeypatch):
    own = {"statements": "topics", "controls": ["wording"]}
    run = Project(tmp_path, {"models": {"tiny": {"source": str(taught_folder)}}, "subspaces": own})
    (tmp_path / "topics").mkdir()
    for topic in ("cats", "dogs"):
        texts = [f"{n} {topic} are {('wrong', 'right')[n % 2]}" for n in range(30)]
        table = pd.DataFrame({"statement": texts, "label": np.arange(30) % 2})
        table.to_csv(tmp_path / f"topics/{topic}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    said = list(describe_run(load_settings(run.config), cluster=False))
    assert "  Topic 'dogs': 30 statements, 15 true, 0 negated" in said
    assert "    5 topics (topic_probe)" in said
    run.run()
    table = run.table("subspaces/tables/probes.tsv").set_index(["protocol", "probe"])
    assert table["accuracy"]["new_topics"][["logistic", "wording"]].min() > 0.9
    assert run.table("verdicts.tsv")["claim"].tolist() == ["topic_probe", "negation_probe"]
    assert len(answerlens.open_run(run.results).answers("subspaces")) == 60
