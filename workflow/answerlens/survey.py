"""What a run would use, worked out before it starts: the counts behind `answerlens check`."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from answerlens.inputs import data_files
from answerlens.recall.facts import read_facts
from answerlens.recall.queries import build_queries, select_facts
from answerlens.recall.relations import read_templates
from answerlens.settings import Settings
from answerlens.shipped import SAMPLE_FACTS, SAMPLE_QUESTIONS
from answerlens.sizing import Size
from answerlens.subspaces.questions import read_questions
from answerlens.subspaces.selection import Sieve, select_questions

# For data that is not downloaded yet: MuSeRC's selected questions, and CounterFact's facts.
PAPERS_QUESTIONS, PAPERS_FACTS = 217, 16086


class Survey:
    """A study's part is None where the study does not run, or its data is still to download."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def _files(self, names: list[str], sample: Path) -> list[Path]:
        files = data_files(self.settings, names) + [sample] * ("sample" in names)
        return files if all(path.exists() for path in files) else []

    @cached_property
    def questions(self) -> Sieve | None:
        study = self.settings.subspaces
        if not (study and (files := self._files(study.data, SAMPLE_QUESTIONS))):
            return None
        answers = read_questions(files)
        return select_questions(answers, study.selection, study.limit, self.settings.seed)

    @cached_property
    def queries(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """With the counts of the selection."""
        study = self.settings.recall
        if not (study and (files := self._files(study.data, SAMPLE_FACTS))):
            return None
        relations = read_templates(study.templates)
        facts = read_facts(files, relations)
        chosen, counts = select_facts(facts, relations, study.limit, self.settings.seed)
        return build_queries(chosen, relations), counts

    def requests(self) -> int | None:
        """How many the rewriter would get."""
        study = self.settings.subspaces
        if not (study and study.augment):
            return 0
        from answerlens.subspaces.augmentation import count_requests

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
