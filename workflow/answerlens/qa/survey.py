"""The questions that a run would ask."""

import json
from functools import cached_property

import pandas as pd

from answerlens.framework.survey import Preview, Survey
from answerlens.qa.data.prompts import questions_in
from answerlens.qa.data.questions import HELD_OUT, TRANSFER, Questions, prepare_questions
from answerlens.qa.study import Qa

GOLD_SHOWN = 5
USES = {HELD_OUT: "trained on and scored in folds", TRANSFER: "only scored"}


class QuestionSurvey(Survey[Qa]):
    @cached_property
    def questions(self) -> Questions:
        own, transfer = self.study.own, self.study.transfer_files()
        seed = self.study.settings.seed
        return prepare_questions(self.files, transfer, own.columns, own.limit, seed)

    def preview(self, prompts: int) -> Preview:
        from answerlens.detection.calibration import MIN_QUERIES  # a dry run needs no SciPy

        table, counts, _ = self.questions
        asked = [each.prompt for each in questions_in(table[:prompts], self.study.own.instruction)]
        golds = (json.loads(gold)[:GOLD_SHOWN] for gold in table["gold"][:prompts])
        sizes = table.groupby(["data", "protocol"], sort=False).size()
        remarks = [f"{name}: {size} questions, {USES[how]}" for (name, how), size in sizes.items()]
        if (trained := (table["protocol"] == HELD_OUT).sum()) < MIN_QUERIES:
            remarks.append(
                f"A detector needs {MIN_QUERIES} graded answers, so {trained} give none."
            )
        return Preview(counts, asked, [f"right answers: {' | '.join(g)}" for g in golds], remarks)

    def texts(self) -> pd.DataFrame | None:
        return self.questions.pools()[0] if self.files else None


SURVEY = QuestionSurvey
