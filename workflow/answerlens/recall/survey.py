"""The queries that a run would use, and what it needs for them."""

import os
from collections.abc import Iterator
from functools import cached_property, partial

import pandas as pd

from answerlens.errors import InputError
from answerlens.framework.survey import Need, Preview, Survey
from answerlens.io.validation import require_known
from answerlens.recall.data.queries import Queries, prepare_queries
from answerlens.recall.settings import CONTACT_VARIABLE, template_files
from answerlens.recall.study import Recall

PAPERS_FACTS = 16086  # in CounterFact, for as long as that is not downloaded


class FactSurvey(Survey[Recall]):
    @cached_property
    def queries(self) -> Queries:
        own, seed = self.study.own, self.study.settings.seed
        templates = template_files(own.templates)
        return prepare_queries(self.files, templates, own.columns, own.limit, seed)

    def preview(self, prompts: int) -> Preview:
        queries, counts, _ = self.queries
        remarks = [f"Queries: {len(queries)}"]
        if queries["fact"].is_unique:
            remarks += ["Each fact has one query, so results that compare two are not possible."]
        if self.study.own.popularity.source == "wikipedia":
            subjects = queries["subject"].nunique()
            remarks += [f"Requests to Wikimedia: about {subjects}, and one for each former title"]
        notes = [f"right answers: {objects}" for objects in queries["objects"][:prompts]]
        return Preview(counts, [*queries["prompt"][:prompts]], notes, remarks)

    def texts(self) -> pd.DataFrame | None:
        return self.queries.queries if self.files else None

    def needs(self) -> Iterator[Need]:
        yield Need(self._popularity, "measure_popularity")
        for key, subject in self.study.own.examples:
            if subject and self.files:
                yield Need(partial(self._example, key, subject))

    def states(self) -> float:
        facts = self.study.own.limit or PAPERS_FACTS
        # About one query in five has a second state, at its object.
        return 1.2 * (len(self.queries.queries) if self.files else 4 * facts)

    def _popularity(self) -> None:
        from answerlens.recall.data.popularity import by_word_frequency  # slow to import

        own = self.study.own.popularity
        if own.source == "proxy":
            by_word_frequency(["a"], own.language or self.study.settings.language)
        if own.source == "wikipedia" and not os.environ.get(CONTACT_VARIABLE, "").strip():
            raise InputError(
                f"Wikimedia asks who fetches page views: export {CONTACT_VARIABLE} with your "
                "e-mail address. Or go on without them: set `recall.popularity.source: proxy`."
            )

    def _example(self, key: str, subject: str) -> None:
        subjects = self.queries.queries["subject"].unique()
        require_known(f"recall.examples.{key}", "subject", subject, subjects)


SURVEY = FactSurvey
