"""Questions that are too alike to stand on both sides of a split."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import radius_neighbors_graph

from answerlens.grading.spelling import plain, word_pattern
from answerlens.qa.data.questions import HELD_OUT

ALIKE = 0.8  # the cosine of two questions' TF-IDF vectors
_WORDS = word_pattern(decimal_comma=False, ordinal_endings=set())


def words(text: str) -> list[str]:
    return list(map(plain, _WORDS.findall(text))) or [text]


def group_questions(questions: pd.DataFrame) -> np.ndarray:
    """A number for each row, which it shares with near-duplicates and with its passage's others.
    Transfer questions may join a group of the data, but change none, and so no fold."""
    is_data = questions["protocol"] == HELD_OUT
    groups = pd.Series(_components(questions[is_data]), questions.index[is_data])
    groups, joint = groups.reindex(questions.index), _components(questions)
    joined = groups.fillna(groups.groupby(joint).transform("first"))
    return np.where(joined.isna(), joint + len(questions), joined).astype(int)


def _components(questions: pd.DataFrame) -> np.ndarray:
    vectors = TfidfVectorizer(analyzer=words).fit_transform(questions["question"])
    alike = radius_neighbors_graph(vectors, 1 - ALIKE, metric="cosine", include_self=True)
    rows = pd.Series(np.arange(len(questions)))
    passages = questions["passage"].to_numpy()
    first = rows.groupby(passages).transform("first").where(passages != "", rows)
    same_passage = csr_array((np.ones(len(rows)), (rows, first)), shape=alike.shape)
    return connected_components(alike + same_passage, directed=False)[1]
