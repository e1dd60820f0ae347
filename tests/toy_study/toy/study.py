"""A study of how long words are, which tests/test_studies.py adds to a copy of the project."""

from answerlens.config.settings import StudySettings, key
from answerlens.framework.study import Study


class ToySettings(StudySettings):
    shortest: int = key("The fewest letters in a word that counts.", 1, ge=1)


class Toy(Study[ToySettings]):
    summary = "How long words are."
    keys = ToySettings
    methods = {"measure_words": 2}
    answers = "figures/{model}/word_lengths.tsv"


STUDY = Toy
