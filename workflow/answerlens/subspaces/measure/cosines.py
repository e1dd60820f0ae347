"""The cosines between each question's answers. All else follows from them, so states can go."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from answerlens.errors import InputError
from answerlens.io.hdf5 import open_hdf5, writing_hdf5
from answerlens.io.states import States, reading_states


@dataclass(frozen=True)
class Question:
    """A question's n answers."""

    passage: str
    id: str
    row: np.ndarray  # [n], in answers.tsv
    label: np.ndarray  # [n], True for a true answer
    family: np.ndarray  # [n]
    original: np.ndarray  # [n], False for a rewrite
    cosine: np.ndarray  # [layers, n, n]

    @classmethod
    def of(cls, answers: pd.DataFrame, cosine: np.ndarray) -> Question:
        return cls(
            answers["passage"].iloc[0],
            answers["question"].iloc[0],
            answers.index.to_numpy(),
            answers["label"].to_numpy() == 1,
            answers["family"].to_numpy(),
            answers["rewrite"].to_numpy() == 0,
            cosine,
        )


def cosine_matrix(vectors: np.ndarray) -> np.ndarray:
    """The cosines [layers, n, n] of vectors [n, layers, d], in float64, as gaps can be tiny."""
    unit = vectors.astype(float).transpose(1, 0, 2)
    unit /= np.linalg.norm(unit, axis=-1, keepdims=True)
    return unit @ unit.transpose(0, 2, 1)


def block_outputs(states: States) -> np.ndarray:
    """The paper's layers [n, layers, d]: each block's output, the last after the final norm."""
    return np.concatenate([states.residual[:, 2:-1:2], states.output[:, None]], axis=1)


def measure_cosines(answers: pd.DataFrame, shards: Sequence[str | Path], path: str | Path) -> None:
    """Stores each question's cosines at each of the `block_outputs`."""
    rows, cosines = [], []
    with reading_states(shards) as stored:
        for _, question in answers.groupby("question", sort=False):
            row = question.index.to_numpy()
            if (row[0], 0) in stored.places:
                layers = block_outputs(stored.read(row, 0 * row))
                rows.append(row)
                cosines.append(cosine_matrix(layers).reshape(layers.shape[1], -1).T)
    if len(answers) and not rows:
        raise InputError(
            f"No question is left for {stored.attributes['model']}: each has a text longer than "
            "its context, and texts are never cut. Use shorter passages or another model."
        )
    with writing_hdf5(path, stored.attributes) as file:
        file.create("row", data=np.concatenate(rows or [answers.index]), maxshape=(None,))
        file.create("cosine", data=np.concatenate(cosines or [np.empty((0, 1))]))


def read_cosines(answers: pd.DataFrame, path: str | Path) -> list[Question]:
    with open_hdf5(path) as file:
        rows, cosines = file["row"][:], file["cosine"][:]
    questions, start = [], 0
    for _, question in answers.loc[rows].groupby("question", sort=False):
        n = len(question)
        questions.append(Question.of(question, cosines[start : start + n * n].T.reshape(-1, n, n)))
        start += n * n
    return questions
