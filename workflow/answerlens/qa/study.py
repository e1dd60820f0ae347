"""What the study declares, besides the words in study.yaml."""

from collections.abc import Callable
from pathlib import Path

from answerlens.config.inputs import data_files
from answerlens.framework.study import Study
from answerlens.io.files import TABLE_SUFFIXES
from answerlens.io.shipped import SAMPLE_TRIVIA
from answerlens.qa.settings import QaSettings


class Qa(Study[QaSettings]):
    summary = "The third study: a chat model's own answers to questions."
    keys = QaSettings
    sample = SAMPLE_TRIVIA
    comparable = True
    grades = True
    texts = "questions.tsv"
    measured = "{model}/observed/0.h5"
    detector = "{model}/detector"
    calibrated_on = "the model's own answers to questions like its run's, in its own wording"
    scores_answers = True
    other_results = ("{model}/answers.tsv", "{model}/detector/about.json")

    def transfer_files(self) -> list[Path]:
        return data_files(self.settings, self.own.transfer, TABLE_SUFFIXES)

    def file_keys(self) -> dict[str, Callable[[], object]]:
        return super().file_keys() | {"transfer": self.transfer_files}


STUDY = Qa
