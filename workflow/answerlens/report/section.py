"""All that the page shows of one study, with the links between its statements and its evidence."""

from pathlib import Path
from typing import Any

import pandas as pd

from answerlens.framework.evidence import Evidence
from answerlens.framework.study import Study
from answerlens.io.tables import read_table
from answerlens.report import exhibits, headlines, omissions
from answerlens.report.citations import REFERENCES, cited
from answerlens.report.exhibits import Statement
from answerlens.report.glossary import Glossary
from answerlens.report.verdicts import TOO_LITTLE, verdict_row


class Section:
    def __init__(self, study: Study) -> None:
        self.study, self.declared = study, study.declared
        self.glossary = Glossary(study.name, study.declared)
        self._tables = {name: read_table(path) for name, path in study.tables().items()}
        self._drawn = {
            path: read_table(path.with_suffix(".tsv"))
            for paths in study.figures().values()
            for path in paths
        }
        self._statements: list[Statement] = []

        self.question = cited(self.declared.question)
        self.paper = REFERENCES.get(self.declared.paper)
        self.data = [Path(study.sample if n == "sample" else n).name for n in study.own.data or []]
        self.size = headlines.size(self._tables)
        self.caveats = " ".join([headlines.scope(study), *study.caveats(self._tables)]).strip()
        names = filter(study.models_in, self.declared.claims)
        self.claims = [self._claim(name, number) for number, name in enumerate(names, 1)]
        self.verdicts = [each["row"] for claim in self.claims for each in claim["of"].values()]
        self.headlines = list(filter(None, map(self._headline, self.declared.headlines)))
        self.latex = {
            name: exhibits.table_latex(study, name, table, self.glossary)
            for name, table in self._tables.items()
            if name != "left_out"
        }
        # These come last, as they mark what the statements above have read.
        self.tables = {
            name: exhibits.table_exhibit(study, name, table, self._statements)
            for name, table in self._tables.items()
            if self.declared.tables[name].shown
        }
        figures = {
            name: self._figure(name)
            for name in [*self.declared.comparisons, *self.declared.figures]
        }
        self.figures = {name: each for name, each in figures.items() if each["pictures"]}
        lists = filter(study.models_in, self.declared.examples)
        self.examples = [exhibits.example_exhibit(study, name) for name in lists]

    def links(self, statement: Statement) -> list[tuple[str, str]]:
        """For each table that a statement read, the anchor of its first such row, and its title."""
        return [
            (f"{table['anchor']}-{rows[0]}", table["title"])
            for table in self.tables.values()
            if (
                rows := [
                    at
                    for at, row in table["rows"].items()
                    if any(each is statement for each in row["by"])
                ]
            )
        ]

    def left_out(self) -> list[str]:
        drawn = [(path.stem, table) for path, table in self._drawn.items()]
        titles = {name: each["title"] for name, each in (self.figures | self.tables).items()}
        named = [
            (titles[name], table)
            for name, table in [*self._tables.items(), *drawn]
            if name in titles
        ]
        return [
            *omissions.unusable_rows(self.study.name, self._tables.get("left_out", {"file": []})),
            *omissions.counted_omissions(self._tables.values(), self.declared),
            *omissions.notes(named),
        ]

    def _statement(self, name: str, model: str, link_text: str) -> Statement:
        """A new statement on one model's rows, or with no model on those of the data."""
        tables: dict[str, pd.DataFrame] = {
            key: table[table["model"] == model] if "model" in table else table
            for key, table in self._tables.items()
        }
        self._statements.append(
            Statement(f"{self.study.name}-{name}-{model}", link_text, Evidence(tables))
        )
        return self._statements[-1]

    def _claim(self, name: str, number: int) -> dict[str, Any]:
        of = {}
        for model in self.study.models_in(name):
            statement = self._statement(f"verdict-{name}", model, f"claim {number}")
            row = verdict_row(self.study, name, model, statement.evidence)
            of[model] = {"row": row, "statement": statement}
        anchor = f"{self.study.name}-claim-{name}"
        return {"anchor": anchor, "number": number, "about": self.declared.claims[name], "of": of}

    def _headline(self, name: str) -> dict[str, tuple[list[str], Statement]]:
        """Its sentences by model, or under "" if its table is of the data."""
        about, found = self.declared.headlines[name], {}
        models = self.study.models_in(about.table)
        unjudged = {(v["claim"], v["model"]) for v in self.verdicts if v["verdict"] == TOO_LITTLE}
        for model in models if self.declared.tables[about.table].per_model else [""]:
            statement = self._statement(f"headline-{name}", model, "summary")
            if sentences := list(
                headlines.headline_sentences(about, statement.evidence, self.glossary)
            ):
                if (about.claim, model) in unjudged:
                    sentences.append("The run has too little data for a verdict on this.")
                found[model] = (sentences, statement)
            else:
                self._statements.pop()
        return found

    def _figure(self, name: str) -> dict[str, Any]:
        lone = name in self.declared.comparisons and len(self.study.models_in(name)) < 2
        pictures = [
            exhibits.picture(path, table)
            for path, table in self._drawn.items()
            if path.stem == name and not lone
        ]
        return exhibits.heading(self.study, name, self.declared.figure_captions[name]) | {
            "pictures": pictures,
            "labels": [label for each in pictures for label in each.get("labels", [])],
            "claims": [claim for claim in self.claims if name in claim["about"].figures],
        }
