"""What the study declares, besides the words in study.yaml."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from answerlens.config.inputs import data_files, files_at
from answerlens.config.settings import Settings
from answerlens.framework.study import Study
from answerlens.io.files import TABLE_SUFFIXES
from answerlens.io.shipped import SAMPLE_QUESTIONS
from answerlens.subspaces.settings import SubspacesSettings


class Subspaces(Study[SubspacesSettings]):
    summary = "The first study."
    keys = SubspacesSettings
    sample = SAMPLE_QUESTIONS
    comparable = True
    methods = {
        "select_questions": 2,
        "augment_answers": 2,
        "test_hypothesis": 2,
        "analyse_layers": 3,
        "compare_controls": 2,
    }
    checked_rules = ("augment_answers",)
    texts = answers = "answers.tsv"
    measured = "{model}/cosines.h5"
    other_results: tuple[str, ...] = ("{model}/similarity.tsv",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if self.own and not self.own.data:
            self.texts = self.answers = "statements.tsv"
            self.measured, self.other_results = "{model}/statement_probes.h5", ()

    def statement_files(self) -> list[Path]:
        found = (path for name in self.own.statements for path in files_at(name, TABLE_SUFFIXES))
        return list(dict.fromkeys(found))

    def file_keys(self) -> dict[str, Callable[[], object]]:
        text = self.own.train_layers.text if self.own.train_layers else []
        return super().file_keys() | {
            "statements": self.statement_files,
            "train_layers.text": partial(data_files, self.settings, text),
        }

    def models_in(self, name: str) -> list[str]:
        own = self.own
        by_part = {"probes": own.probes, "layer_training": own.train_layers}
        by_name = {
            **dict.fromkeys(["selection", "left_out"], True),
            **dict.fromkeys(["probes_by_topic", "topic_probe", "negation_probe"], own.statements),
            "answer_probe": own.probes and own.data,
            "table3_augmented_data": own.augment,
        }
        usual = by_part.get(self.declared.parts.get(name, ""), own.data)
        return self.models if by_name.get(name, usual) else []


STUDY = Subspaces
