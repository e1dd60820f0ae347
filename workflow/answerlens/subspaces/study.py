"""What the study declares, besides the words in study.yaml."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from answerlens.framework.study import Study
from answerlens.io.shipped import SAMPLE_QUESTIONS
from answerlens.subspaces.settings import SubspacesSettings

if TYPE_CHECKING:
    from answerlens.framework.evidence import Evidence
    from answerlens.subspaces.survey import QuestionSurvey


class Subspaces(Study[SubspacesSettings]):
    summary = "The first study."
    keys = SubspacesSettings
    sample = SAMPLE_QUESTIONS
    methods = {
        "select_questions": 2,
        "augment_answers": 1,
        "build_texts": 1,
        "dump_states": 1,
        "measure_cosines": 1,
        "describe_data": 1,
        "test_hypothesis": 2,
        "analyse_layers": 2,
        "compare_controls": 2,
    }
    checked_rules = ("augment_answers",)
    texts = answers = "answers.tsv"
    measured = "{model}/cosines.h5"
    other_results = ("{model}/similarity.tsv",)

    def models_in(self, table: str) -> list[str]:
        return self.models if self.own.augment or table != "table3_augmented_data" else []

    def survey(self) -> QuestionSurvey:
        from answerlens.subspaces.survey import QuestionSurvey

        return QuestionSurvey(self)

    @staticmethod
    def published() -> Mapping[str, Evidence]:
        from answerlens.subspaces.analysis.published import EVIDENCE

        return EVIDENCE


STUDY = Subspaces
