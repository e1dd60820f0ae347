"""Each answer's place among its question's answers, for `answerlens compare`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from answerlens.errors import TooLittleData
from answerlens.framework.items import FindResult, Items
from answerlens.io.tables import read_table
from answerlens.subspaces.analysis.controls import own_group_rate
from answerlens.subspaces.analysis.similarity import STRICT, Pairs, gaps
from answerlens.subspaces.measure.cosines import read_cosines

if TYPE_CHECKING:
    from answerlens.framework.study import Study

GROUP = {True: "nearer the true ones", False: "nearer the false ones"}


def read_items(study: Study, find: FindResult) -> Items:
    """An answer is right if, over all layers, it is nearer to its own group than to the other."""
    if not study.own.data:
        raise TooLittleData(f"{study.folder}: it has only statements, which are not compared.")
    answers = read_table(find(study.answers))
    questions = read_cosines(answers, find(study.measured))
    pairs = [Pairs.of(question, STRICT) for question in questions]
    rows = np.concatenate([question.row for question in questions])

    def of_each_answer(by_question: np.ndarray) -> pd.DataFrame:
        values = by_question.repeat([len(question.row) for question in questions], axis=0)
        return pd.DataFrame(values, rows, range(1, values.shape[1] + 1))

    rate = of_each_answer(np.array([own_group_rate(question) for question in questions]))
    both_gaps = np.array([gaps(each.categories()) for each in pairs])
    true_gap, false_gap = (of_each_answer(both_gaps[..., group]) for group in (0, 1))
    nearer = pd.Series(
        np.concatenate([np.subtract(*each.own_and_other()).mean(0) > 0 for each in pairs]), rows
    )
    true = answers["label"] == 1
    table = {
        "prompt": answers["text"],
        "gold": true.map({True: "a true answer", False: "a false answer"}),
        "answer": (nearer == true[rows]).map(GROUP),
        "right": nearer.astype(float),
        "unit": answers["question"],
        "cluster": answers["passage"],
        "subset": "",
    }
    measures = {
        "own-group rate": rate.mean(axis=1),
        "true answers' gap": true_gap.mean(axis=1),
        "false answers' gap": false_gap.mean(axis=1),
    }
    curves = {"own-group rate": rate, "mean of both gaps": (true_gap + false_gap) / 2}
    return Items("answers", pd.DataFrame(table), pd.DataFrame(measures), curves, {})
