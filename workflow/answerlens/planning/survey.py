"""What a run would use, worked out before it starts: the counts behind `answerlens check`."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from answerlens.config.inputs import study_files, template_files
from answerlens.config.settings import Settings
from answerlens.planning.sizing import Size
from answerlens.recall.data.queries import Queries, prepare_queries
from answerlens.subspaces.data.selection import Sieve, prepare_questions
from answerlens.subspaces.data.texts import build_texts

# For data that is not downloaded yet: MuSeRC's selected questions, and CounterFact's facts.
PAPERS_QUESTIONS, PAPERS_FACTS = 217, 16086


class Survey:
    """A study's part is None where the study does not run, or its data is still to download."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def _files(self, study: str) -> list[Path]:
        files = study_files(self.settings, study)
        return files if all(path.exists() for path in files) else []

    @cached_property
    def prepared_questions(self) -> tuple[Sieve, pd.DataFrame] | None:
        """The selected questions, and the rows that were left out."""
        study = self.settings.subspaces
        if not (study and (files := self._files("subspaces"))):
            return None
        seed = self.settings.seed
        return prepare_questions(files, study.columns, study.selection, study.limit, seed)

    @property
    def questions(self) -> Sieve | None:
        return self.prepared_questions and self.prepared_questions[0]

    @cached_property
    def texts(self) -> pd.DataFrame | None:
        """The rows of `subspaces/answers.tsv`. None also where they would take a request."""
        study = self.settings.subspaces
        if not (study and self.questions) or self.requests():
            return None
        sieve = Sieve(self.questions.answers, self.questions.counts())
        if study.augment:
            from answerlens.subspaces.data.augmentation import augment, request_rewrites

            rewrites = request_rewrites(sieve.answers, study.augment)
            augment(sieve, rewrites, study.augment.group_size, study.selection.length_difference)
        return build_texts(sieve.answers, study.prompt)

    @cached_property
    def queries(self) -> Queries | None:
        study = self.settings.recall
        if not (study and (files := self._files("recall"))):
            return None
        templates = template_files(study.templates)
        return prepare_queries(files, templates, study.columns, study.limit, self.settings.seed)

    def requests(self) -> int | None:
        """How many the rewriter would get."""
        study = self.settings.subspaces
        if not (study and study.augment):
            return 0
        from answerlens.subspaces.data.augmentation import count_requests

        return count_requests(self.questions.answers, study.augment) if self.questions else None

    def shard_bytes(self, study: str, size: Size, precision: str | None) -> int:
        """Of one file of states, on the high side."""
        settings = getattr(self.settings, study)
        if study == "recall":  # about one query in five has a second state, at its object
            queries = len(self.queries[0]) if self.queries else 4 * (settings.limit or PAPERS_FACTS)
            states = 1.2 * queries
        elif self.questions and not settings.augment:
            states = len(self.questions.answers)
        else:
            known = self.questions and self.questions.answers["question"].nunique()
            group = settings.augment.group_size if settings.augment else 3
            states = 2 * group * (known or settings.limit or PAPERS_QUESTIONS)
        return int(states * size.state_bytes(2 if precision == "float16" else 4) / settings.shards)
