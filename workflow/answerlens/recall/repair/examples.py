"""The texts that the report lists. The function gets the tables that study.yaml names for it."""

import pandas as pd


def repair_changes(answers: pd.DataFrame, decoded: pd.DataFrame) -> pd.DataFrame:
    ours = decoded[decoded["decoder"] == "answerlens"].set_index("row")
    greedy, is_right = answers.loc[ours.index], ours["outcome"] == "correct"
    changes = {
        "change": is_right.map({True: "fixed", False: "broken"}),
        "prompt": ours["prompt"],
        "gold": greedy["object"],
        "greedy": greedy["generation"],
        "answer": ours["generation"],
    }
    return pd.DataFrame(changes)[is_right != (greedy["outcome"] == "correct")]
