"""The questions and texts that a run would use, and what it needs for them."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from answerlens.errors import InputError, naming
from answerlens.framework.survey import Need, Preview, Survey
from answerlens.io.validation import require_known
from answerlens.subspaces.data.augmentation import add_rewrites, count_requests
from answerlens.subspaces.data.rewriter import check_rewriter
from answerlens.subspaces.data.selection import Questions, prepare_questions
from answerlens.subspaces.data.statements import Statements, read_statements
from answerlens.subspaces.data.texts import build_texts
from answerlens.subspaces.settings import TRAINED_LAYERS, Augment
from answerlens.subspaces.study import Subspaces

PAPERS_QUESTIONS = 217  # selected from MuSeRC, for as long as that is not downloaded


class QuestionSurvey(Survey[Subspaces]):
    @cached_property
    def files(self) -> list[Path]:
        """Those of the questions, or with no `data` those of the statements."""
        return super().files if self.study.own.data else self.study.statement_files()

    @cached_property
    def statements(self) -> Statements:
        return read_statements(self.study.statement_files(), self.study.own.statement_columns)

    @cached_property
    def questions(self) -> Questions:
        own, seed = self.study.own, self.study.settings.seed
        return prepare_questions(self.files, own.question_columns, own.selection, own.limit, seed)

    def requests(self) -> int:
        """How many requests the rewriter would get."""
        settings = self.study.own.augment
        return count_requests(self.questions.answers, settings) if settings else 0

    def preview(self, prompts: int) -> Preview:
        if not self.study.own.data:
            table, counts, _ = self.statements
            texts = [*table["statement"][:prompts]]
            notes = ["true" if label else "false" for label in table["label"][:prompts]]
            return Preview(counts, texts, notes, self._topics(), texts)
        answers, counts, _ = self.questions
        first = answers[answers["question"].isin(answers["question"].unique()[:prompts])]
        table = build_texts(first, self.study.own.prompt).drop_duplicates("question")
        notes = ["a true answer" if label else "a false answer" for label in table["label"]]
        remarks = [f"Requests to a rewriter: {self.requests()}", *self._training(), *self._topics()]
        return Preview(counts, [*table["text"]], notes, remarks, [*table["answer"]])

    def texts(self) -> pd.DataFrame | None:
        if not self.study.own.data:
            return self.statements.statements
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
            if own.augment.local:
                yield Need(partial(self._local_rewriter, own.augment), "write_rewrites", without)
            else:
                yield Need(partial(self._rewriter, own.augment), "augment_answers", without)
        if own.statements:  # a faulty file then stops the run before the questions' model jobs
            yield Need(lambda: self.statements, "read_statements")
        if (example := own.example) and own.data and self.files:
            yield Need(
                lambda: require_known(
                    "subspaces.example", "id", example, self.questions.answers["question"].unique()
                )
            )

    def passes(self) -> int:
        return sum(self._passes())

    def states(self) -> float:
        """The mean over the passes."""
        questions, statements = self._passes()
        total = questions and questions * self._answers()
        return (
            total + (statements and statements * len(self.statements.statements))
        ) / self.passes()

    def _passes(self) -> tuple[int, int]:
        """Over the questions, and over the statements."""
        own = self.study.own
        return (
            bool(own.data) * (1 + len(set(own.controls) - {"wording"})),
            bool(own.statements) * (1 + ("random_weights" in own.controls)),
        )

    def _training(self) -> list[str]:
        from answerlens.subspaces.layer_training.plan import split_passages  # slow to import

        if not (own := self.study.own.train_layers):
            return []
        passages = self.questions.answers.drop_duplicates("question")["passage"]
        split = split_passages([*passages], own, self.study.settings.seed)
        counts = passages.map(split).value_counts()
        trainings = len(TRAINED_LAYERS) * (len(own.learning_rates) + own.seeds - 1)
        return [
            f"Trainings for each model: {trainings}. Questions to train on: {counts['training']}, "
            f"for validation: {counts['validation']}, held out: {counts['held_out']}"
        ]

    def _topics(self) -> list[str]:
        """A line for each topic of the statements."""
        if not self.study.own.statements:
            return []
        return [
            f"Topic {topic!r}: {len(own)} statements, {own['label'].sum()} true, "
            f"{own['negated'].sum()} negated"
            for topic, own in self.statements.statements.groupby("topic")
        ]

    def _answers(self) -> int:
        own = self.study.own
        if self.files and not own.augment:
            return len(self.questions.answers)
        known = self.questions.answers["question"].nunique() if self.files else own.limit
        return 2 * (own.augment.group_size if own.augment else 3) * (known or PAPERS_QUESTIONS)

    def _local_rewriter(self, settings: Augment) -> None:
        from answerlens.engine.tokenizing import load_vocabulary  # both take long to import
        from answerlens.hub.models import fetch_tokenizer

        run = self.study.settings
        with naming("subspaces.augment.model"):
            if settings.model in run.models and not Path(settings.model).is_dir():
                raise InputError(f"give its `source`, {run.models[settings.model].source}.")
            found = fetch_tokenizer(settings.model, None, run.model_cache)
            load_vocabulary(found.whole.folder, chat=True, adapter=found.adapter_folder)

    def _rewriter(self, settings: Augment) -> None:
        try:  # before the data is there, a shared file of replies may well be whole
            needed = self.requests() > 0 if self.files else not settings.replies_file.exists()
        except InputError:
            return  # the job that reads the faulty file says so, in seconds
        if needed:
            check_rewriter(settings)


SURVEY = QuestionSurvey
