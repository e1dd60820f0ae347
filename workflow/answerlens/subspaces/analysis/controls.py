"""How much of the separation is the model's reading? The own-group rate, beside its controls."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from answerlens.analysis.intervals import mean_interval, peak_layer
from answerlens.io.tables import labelled
from answerlens.subspaces.analysis.similarity import GROUPS, STRICT, Pairs, gaps, variants_of
from answerlens.subspaces.data.texts import answers_to_measure
from answerlens.subspaces.measure.cosines import Question, read_cosines

TIE = 1e-12


def wording_cosines(answers: pd.DataFrame) -> list[Question]:
    """Cosines of character n-gram TF-IDF vectors of the answers alone, as one layer."""
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)).fit_transform(
        answers["answer"]
    )
    questions = []
    for _, question in answers.groupby("question", sort=False):
        own = vectors[question.index.to_numpy()]
        questions.append(Question.of(question, (own @ own.T).toarray()[None]))
    return questions


def read_controls(
    answers: pd.DataFrame, paths: Sequence[str], wording: bool
) -> dict[str, list[Question]]:
    """Each control's cosines: the wording's if wanted, then files' by the name of their folder."""
    controls = {"wording": wording_cosines(answers)} if wording else {}
    for path in paths:
        own = answers_to_measure(answers, name := Path(path).parent.name)
        controls[name] = read_cosines(own, path) if len(own) else []
    return controls


def own_group_rate(question: Question) -> np.ndarray:
    """The share [layers] of answers nearer their own group, less their family. A tie is half."""
    own, other = Pairs.of(question, STRICT).own_and_other()
    return np.where(abs(own - other) < TIE, 0.5, own > other).mean(-1)


def _rates(
    questions: Sequence[Question], controls: Mapping[str, Sequence[Question]]
) -> dict[str, np.ndarray]:
    """Own-group rates [questions, layers] of the model and each control, on its questions."""
    layers, rates = len(questions[0].cosine), {}
    for name, measured in {"model": questions, **controls}.items():
        by_id = {question.id: question for question in measured}
        own = np.array([own_group_rate(by_id[question.id]) for question in questions])
        rates[name] = np.broadcast_to(own, (len(questions), layers))
    return rates


def compare_controls(
    questions: Sequence[Question], controls: Mapping[str, Sequence[Question]], seed: int
) -> pd.DataFrame:
    """The rate over all layers and at each, and by how much the model's exceeds each control's."""
    passages = [question.passage for question in questions]
    rates = {
        name: np.column_stack([rate.mean(1), rate])
        for name, rate in _rates(questions, controls).items()
    }
    parts = []
    for name, values in rates.items():
        part = {"condition": name, "layer": ["all", *range(1, values.shape[1])]}
        columns = mean_interval(values, passages, seed).named("rate")
        if name != "model":
            columns |= mean_interval(rates["model"] - values, passages, seed).named("lead")
        parts.append(pd.DataFrame({**part, **columns}))
    return pd.concat(parts).assign(questions=len(questions))


def separation_by_layer(
    questions: Sequence[Question], compared: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Both gaps of each variant, and each condition's rate from `compare_controls`."""
    passages = [question.passage for question in questions]
    layers = len(questions[0].cosine)
    parts = []
    for variant in variants_of(questions):
        values = [gaps(Pairs.of(question, variant).categories()) for question in questions]
        gap = mean_interval(values, passages, seed)
        for i, group in enumerate(GROUPS):
            columns = {name: values[:, i] for name, values in gap._asdict().items()}
            part = pd.DataFrame({"layer": np.arange(1, layers + 1), **columns})
            parts.append(labelled(part, measure=f"{group}_gap", series=variant))
    names = {"condition": "series", "layer": "layer", "rate": "mean"}
    names |= {"rate_low": "low", "rate_high": "high"}
    rates = compared[compared["layer"] != "all"].rename(columns=names)[list(names.values())]
    table = pd.concat([*parts, labelled(rates.astype({"layer": int}), measure="own_group_rate")])
    return table.assign(relative_depth=table["layer"] / layers)


def peaks(questions: Sequence[Question], seed: int) -> pd.DataFrame:
    """The layer where each mean gap is largest, and that where the groups are least similar.
    `gap` is that group's gap at the layer, and for the last measure the mean of both."""
    passages = [question.passage for question in questions]
    values = np.array([Pairs.of(question, STRICT).categories() for question in questions])
    curves = {f"{group}_gap": gaps(values)[..., i] for i, group in enumerate(GROUPS)}
    rows = []
    for measure, curve in (curves | {"cosine_distance": 1 - values[..., 1]}).items():
        layer = mean_interval(curve, passages, seed, peak_layer)
        row = {"measure": measure, **layer.named("layer")}
        for name, own in {
            "value": curve,
            "gap": curves.get(measure, gaps(values).mean(-1)),
        }.items():
            row |= mean_interval(own[:, int(layer.mean) - 1], passages, seed).named(name)
        rows.append(row)
    return pd.DataFrame(rows).assign(layers=values.shape[1], questions=len(questions))


def control_tables(
    questions: Sequence[Question],
    measured: Mapping[str, Sequence[Question]],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The tables of the controls, by their file names."""
    kept = {name: own for name, own in measured.items() if own}
    compared = compare_controls(questions, kept, seed)
    overall = compared[compared["layer"] == "all"].drop(columns="layer")
    if len(kept) < len(measured):
        note = "No text has a passage, so `no_passage` would be the main run again."
        overall = pd.concat([overall, pd.DataFrame([{"condition": "no_passage", "note": note}])])
    return {
        "controls": overall,
        "controls_by_layer": compared[compared["layer"] != "all"],
        "peaks": peaks(questions, seed),
        "separation_by_layer": separation_by_layer(questions, compared, seed),
    }
