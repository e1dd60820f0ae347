"""Each question's outcome and lens curve, for `answerlens compare`."""

import json
from typing import TYPE_CHECKING

import pandas as pd

from answerlens.framework.items import FindResult, Items
from answerlens.io.tables import read_table
from answerlens.qa.data.prompts import questions_in
from answerlens.qa.data.questions import TRANSFER
from answerlens.qa.measure.stored import Observed

if TYPE_CHECKING:
    from answerlens.framework.study import Study

CURVES = {
    "correct": "correct in both: the span's probability",
    "wrong": "wrong in both: the span's probability",
}


def read_items(study: Study, find: FindResult) -> Items:
    """A refusal counts as not right. The curves are the logit lens's, at the span's first token."""
    answers = read_table(find("{model}/graded.tsv"))
    table = pd.DataFrame(
        {
            "prompt": [each.prompt for each in questions_in(answers, study.own.instruction)],
            "gold": answers["gold"].map(lambda names: " | ".join(sorted(json.loads(names)))),
            "answer": answers["generation"],
            "right": answers["outcome"].map({"correct": 1, "wrong": 0, "refused": 0}),
            "unit": answers.index,
            "cluster": answers["cluster"],
            "subset": answers["data"],
        }
    )
    measures = {"accuracy": table["right"], "share refused": answers["outcome"] == "refused"}
    pools = ["", "transfer/"] if (answers["protocol"] == TRANSFER).any() else [""]
    shards = [f"{{model}}/{p}observed/{n}.h5" for p in pools for n in range(study.own.shards)]
    observed = Observed.load([find(shard) for shard in shards], "curves")
    probability = pd.DataFrame(observed.arrays["curves/prob"], observed.rows)
    curves = {
        name: probability.loc[answers.index[answers["outcome"] == outcome]]
        for outcome, name in CURVES.items()
    }
    conditions = {"answer_tokens": study.own.answer_tokens, "language": study.settings.language}
    return Items("questions", table, pd.DataFrame(measures, dtype=float), curves, conditions)
