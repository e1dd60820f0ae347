"""What the study declares, besides the words in study.yaml."""

from answerlens.framework.study import Study
from answerlens.io.shipped import SAMPLE_QUESTIONS
from answerlens.subspaces.settings import SubspacesSettings


class Subspaces(Study[SubspacesSettings]):
    summary = "The first study."
    keys = SubspacesSettings
    sample = SAMPLE_QUESTIONS
    comparable = True
    methods = {
        "select_questions": 2,
        "test_hypothesis": 2,
        "analyse_layers": 3,
        "compare_controls": 2,
    }
    checked_rules = ("augment_answers",)
    texts = answers = "answers.tsv"
    measured = "{model}/cosines.h5"
    other_results = ("{model}/similarity.tsv",)

    def models_in(self, table: str) -> list[str]:
        return self.models if self.own.augment or table != "table3_augmented_data" else []


STUDY = Subspaces
