"""The texts that the report lists. Each function gets the tables that study.yaml names for it."""

import json

import pandas as pd


def queries(answers: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    # With too little data for a detector, the scores are only a note.
    scores = scores.reindex(columns=["row", "p_hallucination"]).set_index("row")
    return pd.DataFrame(
        {
            "relation": (answers["relation"] + " " + answers["relation_name"]).str.strip(),
            "prompt": answers["prompt"],
            "gold": [" | ".join(json.loads(names)[:3]) for names in answers["objects"]],
            "answer": answers["generation"],
            "outcome": answers["outcome"],
            "known fact": answers["known"].map({0: "no", 1: "yes"}),
            "p_hallucination": scores["p_hallucination"].reindex(answers.index),
        }
    )
