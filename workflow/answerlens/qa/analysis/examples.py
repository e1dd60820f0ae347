"""The texts that the report lists. Each function gets the tables that study.yaml names for it."""

import json

import pandas as pd


def answers(graded: pd.DataFrame) -> pd.DataFrame:
    marked = [
        f"{row.generation[: row.span_start]}⟦{row.span}⟧{row.generation[end:]}"
        if row.span
        else row.generation
        for row in graded.itertuples()
        for end in [row.span_start + len(row.span)]
    ]
    gold = [" | ".join(json.loads(names)[:3]) for names in graded["gold"]]
    columns = ["data", "question", "gold", "answer", "outcome", "p_hallucination"]
    return graded.assign(answer=marked, gold=gold)[columns]
