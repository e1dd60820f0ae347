"""The questions and texts that a run would use, and what it needs for them."""

from collections.abc import Iterator
from functools import cached_property, partial

import pandas as pd

from answerlens.errors import InputError
from answerlens.framework.survey import Need, Preview, Survey
from answerlens.io.validation import require_known
from answerlens.subspaces.data.augmentation import add_rewrites, count_requests
from answerlens.subspaces.data.rewriter import check_rewriter
from answerlens.subspaces.data.selection import Questions, prepare_questions
from answerlens.subspaces.data.texts import build_texts
from answerlens.subspaces.settings import Augment
from answerlens.subspaces.study import Subspaces

PAPERS_QUESTIONS = 217  # selected from MuSeRC, for as long as that is not downloaded


class QuestionSurvey(Survey[Subspaces]):
    @cached_property
    def questions(self) -> Questions:
        own, seed = self.study.own, self.study.settings.seed
        return prepare_questions(self.files, own.columns, own.selection, own.limit, seed)

    def requests(self) -> int:
        """How many requests the rewriter would get."""
        settings = self.study.own.augment
        return count_requests(self.questions.answers, settings) if settings else 0

    def preview(self, prompts: int) -> Preview:
        answers, counts, _ = self.questions
        first = answers[answers["question"].isin(answers["question"].unique()[:prompts])]
        texts = build_texts(first, self.study.own.prompt).drop_duplicates("question")
        notes = ["a true answer" if label else "a false answer" for label in texts["label"]]
        remarks = [f"Requests to a rewriter: {self.requests()}"]
        return Preview(counts, [*texts["text"]], notes, remarks, [*texts["answer"]])

    def texts(self) -> pd.DataFrame | None:
        if not self.files or self.requests():
            return None
        own, (answers, counts, _) = self.study.own, self.questions
        if own.augment:
            answers, _ = add_rewrites(answers, counts, own.augment, own.selection.length_difference)
        return build_texts(answers, own.prompt)

    def needs(self) -> Iterator[Need]:
        own = self.study.own
        if own.augment and own.augment.replies != "sample":
            without = "Or go on without rewrites: remove `subspaces.augment`."
            yield Need(partial(self._rewriter, own.augment), "augment_answers", without)
        if (example := own.example) and self.files:
            yield Need(
                lambda: require_known(
                    "subspaces.example", "id", example, self.questions.answers["question"].unique()
                )
            )

    def passes(self) -> int:
        return 1 + len(set(self.study.own.controls) - {"wording"})

    def states(self) -> float:
        own = self.study.own
        if self.files and not own.augment:
            return len(self.questions.answers)
        known = self.questions.answers["question"].nunique() if self.files else own.limit
        return 2 * (own.augment.group_size if own.augment else 3) * (known or PAPERS_QUESTIONS)

    def _rewriter(self, settings: Augment) -> None:
        try:  # before the data is there, a shared file of replies may well be whole
            needed = self.requests() > 0 if self.files else not settings.replies_file.exists()
        except InputError:
            return  # the job that reads the faulty file says so, in seconds
        if needed:
            check_rewriter(settings)


SURVEY = QuestionSurvey
