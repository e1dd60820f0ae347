"""The schema of a study's `study.yaml`: its figures, tables and claims, in words."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from answerlens.io.validation import Strict


class Table(Strict):
    caption: str
    headline: list[str] = []  # the columns of a main table, which is written as LaTeX too
    per_model: bool = True  # whether it joins each model's `{model}/tables/NAME.tsv`
    prose: bool = False  # whether its cells are sentences, which the page wraps and shows at once
    shown: bool = True  # on the page


class Comparison(Strict):
    """A figure of all models together."""

    caption: str
    part: str  # the TSV file that each model gives to it, inside the study's folder


class Claim(Strict):
    """A claim and its two tests. The `margins` go to its function, and into the texts' braces."""

    claim: str
    where: str = ""  # in the paper
    margins: dict[str, Any] = {}
    paper: str
    strict: str
    needs: str


def _bare_caption(given: Any) -> Any:
    return {"caption": given} if isinstance(given, str) else given


class Declared(Strict):
    title: str
    paper_data: str = ""  # if it follows a paper: the name of the paper's data in sources.yaml
    terms: str = ""  # the words that a reader of the verdicts needs
    text_columns: list[str] = []  # never read as numbers or as missing, in any study's tables
    figures: dict[str, str] = {}  # of each model, with their captions
    comparisons: dict[str, Comparison] = {}
    tables: dict[str, Annotated[Table, BeforeValidator(_bare_caption)]] = {}
    omissions: dict[str, str] = {}  # by a table's column: what to say where it is not 0 or empty
    total_rows: dict[str, str] = {}  # what marks the rows that count there, as others are parts
    claims: dict[str, Claim] = {}
    parts: dict[str, str] = {}  # by a name above: the subfolder whose own study.yaml declares it

    @property
    def joined_tables(self) -> list[str]:
        return [name for name, table in self.tables.items() if table.per_model]

    @property
    def figure_captions(self) -> dict[str, str]:
        return self.figures | {name: each.caption for name, each in self.comparisons.items()}
