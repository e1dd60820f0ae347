"""Each query's outcome and lens curve, for `answerlens compare`."""

import json
from typing import TYPE_CHECKING

import pandas as pd

from answerlens.framework.items import FindResult, Items
from answerlens.io.measurements import Measurements
from answerlens.io.tables import read_table
from answerlens.recall.data.pairs import output_tokens

if TYPE_CHECKING:
    from answerlens.framework.study import Study

CURVES = {
    "correct": "correct in both: the object's probability",
    "wrong": "wrong in both: the first token's probability",
}


def read_items(study: Study, find: FindResult) -> Items:
    """The curves are the logit lens's, which needs no training that could differ between runs."""
    answers, stored = read_table(find(study.answers)), Measurements.load(find(study.curves))
    table = pd.DataFrame(
        {
            "prompt": answers["prompt"],
            "gold": answers["objects"].map(lambda names: " | ".join(sorted(json.loads(names)))),
            "answer": answers["generation"],
            "right": answers["outcome"].map({"correct": 1, "wrong": 0}),
            "unit": answers.index,
            "cluster": answers["fact"],
            "subset": answers["relation"],
        }
    )
    layers, curves = stored.layers("logit"), {}
    for outcome, name in CURVES.items():
        keys = output_tokens(answers[answers["outcome"] == outcome], at_object=True)
        blocks = stored.at("logit/prob", keys)[:, layers % 1 == 0]
        curves[name] = pd.DataFrame(blocks, keys["row"])
    conditions = study.own.model_dump(include={"answer_tokens", "aliases", "grading"})
    conditions["language"] = study.settings.language
    return Items("queries", table, pd.DataFrame({"accuracy": table["right"]}), curves, conditions)
