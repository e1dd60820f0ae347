"""The texts that the report lists. Each function gets the tables that study.yaml names for it."""

import pandas as pd

from answerlens.subspaces.analysis.layers import GROUP_OF_LABEL, with_question_text
from answerlens.subspaces.analysis.similarity import STRICT


def answers(texts: pd.DataFrame, selected: pd.DataFrame, similarity: pd.DataFrame) -> pd.DataFrame:
    means = similarity[similarity["variant"] == STRICT].groupby("row")[["own", "other"]].mean()
    read = with_question_text(texts, selected).loc[means.index]
    return pd.DataFrame(
        {
            "question": read["question_text"],
            "answer": read["answer"],
            "group": read["label"].map(GROUP_OF_LABEL),
            "written as": read["rewrite"].map({0: "original", 1: "rewrite"}),
            "to own group": means["own"],
            "to the other": means["other"],
            "gap": means["own"] - means["other"],
        }
    )
