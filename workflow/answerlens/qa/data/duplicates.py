"""Questions that are too alike to stand on both sides of a split."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

from answerlens.grading.spelling import plain_words
from answerlens.qa.data.questions import HELD_OUT

ALIKE = 0.8  # the cosine of two questions' TF-IDF vectors
ROWS_AT_ONCE = 4096


def group_questions(questions: pd.DataFrame) -> np.ndarray:
    """A number for each row, which it shares with near-duplicates and with its passage's others.
    Transfer questions may join a group of the data, but change none, and so no fold."""
    is_data = questions["protocol"] == HELD_OUT
    groups = pd.Series(_components(questions[is_data]), questions.index[is_data])
    groups, joint = groups.reindex(questions.index), _components(questions)
    joined = groups.fillna(groups.groupby(joint).transform("first"))
    return np.where(joined.isna(), joint + len(questions), joined).astype(int)


def _components(questions: pd.DataFrame) -> np.ndarray:
    vectors = csr_array(TfidfVectorizer(analyzer=plain_words).fit_transform(questions["question"]))
    rows = pd.Series(np.arange(len(questions)))
    same, on_passage = (
        rows.groupby(texts).transform("first").where(texts != "", rows)
        for texts in (questions[name].to_numpy() for name in ("question", "passage"))
    )
    distinct = np.unique(same)
    first, second = distinct[_alike_pairs(vectors[distinct])]
    ends = np.concatenate([rows, rows, first]), np.concatenate([same, on_passage, second])
    links = csr_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1]


def _alike_pairs(vectors: csr_array) -> np.ndarray:
    """[2, pairs] of unit vectors, without comparing all. A vector's commonest words cannot make it
    like another while their length is under `ALIKE`, so two that are alike share a rarer one."""
    commonest_first = np.argsort(-vectors.count_nonzero(axis=0), kind="stable")
    rare = vectors[:, commonest_first].sorted_indices().tocoo()
    squares = pd.Series(rare.data**2).groupby(rare.row).cumsum()
    rare.data[squares < ALIKE**2 - 1e-9] = 0
    rare.eliminate_zeros()
    rows, columns, found = rare.tocsr(), rare.T.tocsr(), []
    for start in range(0, rare.shape[0], ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE] @ columns
        pairs = np.add(some.nonzero(), [[start], [0]])
        pairs = pairs[:, pairs[0] < pairs[1]]
        found.append(pairs[:, (vectors[pairs[0]] * vectors[pairs[1]]).sum(1) >= ALIKE])
    return np.hstack(found)
