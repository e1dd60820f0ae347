"""The questions that a run would ask."""

import json
from functools import cached_property

import pandas as pd

from answerlens.framework.survey import Preview, Survey
from answerlens.qa.data.prompts import questions_in
from answerlens.qa.data.questions import Questions, prepare_questions
from answerlens.qa.study import Qa

GOLD_SHOWN = 5


class QuestionSurvey(Survey[Qa]):
    @cached_property
    def questions(self) -> Questions:
        own, transfer = self.study.own, self.study.transfer_files()
        seed = self.study.settings.seed
        return prepare_questions(self.files, transfer, own.columns, own.limit, seed)

    def preview(self, prompts: int) -> Preview:
        table, counts, _ = self.questions
        asked = [each.prompt for each in questions_in(table[:prompts], self.study.own.instruction)]
        golds = (json.loads(gold)[:GOLD_SHOWN] for gold in table["gold"][:prompts])
        sizes = table.groupby(["data", "protocol"], sort=False).size()
        remarks = [f"{name}: {size} questions, {how}" for (name, how), size in sizes.items()]
        return Preview(counts, asked, [f"right answers: {' | '.join(g)}" for g in golds], remarks)

    def texts(self) -> pd.DataFrame | None:
        return self.questions.pools()[0] if self.files else None


SURVEY = QuestionSurvey
