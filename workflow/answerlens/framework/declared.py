"""The schema of a study's `study.yaml`: all that the report says of it, in words.

The first sentence of a caption is its title, such as "Figure 6: What each module adds."
"""

from typing import Annotated, Any

from pydantic import BeforeValidator

from answerlens.io.validation import Strict


class Table(Strict):
    caption: str
    headline: list[str] = []  # the columns of a main table, which is written as a LaTeX file too
    per_model: bool = True  # whether it joins each model's `{model}/tables/NAME.tsv`
    shown: bool = True  # whether the page has it


class Comparison(Strict):
    """A figure of all models together."""

    caption: str
    part: str  # the TSV file that each model gives to it, inside the study's folder


class Claim(Strict):
    """A claim and its two tests. The `margins` go to its function, and into the texts' braces."""

    claim: str
    where: str = ""  # in the paper
    figures: list[str] = []  # those that show it
    margins: dict[str, Any] = {}
    paper: str
    strict: str
    needs: str

    @property
    def least_data(self) -> str:
        """`needs`, with its numbers."""
        return self.needs.format(**self.margins)


class Rivals(Strict):
    """The rows that a headline's row competes with. The page names each one that beats it."""

    by: str  # the column in which more is better
    same: list[str] = []  # the columns in which a rival has the row's own values
    name: str  # of a rival, with its columns in braces


class Headline(Strict):
    """A sentence of the summary, made from a row of one model's table.

    In `text`, `{auroc:.3f}` is that column with its interval, and `{over_best:lead}` is "leads",
    "trails" or "ties". It adds ", within the noise" if the interval has 0, so end a clause with it.
    `{rate:chance}` says on which side of 0.5 the interval lies. State numbers, and leave the claim
    to its verdict.
    """

    table: str
    row: dict[str, Any] = {}  # the values that pick the row
    every: bool = False  # whether each such row gets a sentence, or only the first
    text: str
    also: dict[str, str] = {}  # by a column: a further sentence where it is not 0
    rivals: Rivals | None = None
    claim: str = ""  # that it bears on. If that has too little data, the headline says so.


class Method(Strict):
    """Sentences of the methods paragraph, for a run whose table has a result in such a row.

    They may cite `@key` or, in parentheses, `[@key]`, and name a setting of the study in braces.
    """

    table: str
    row: dict[str, Any] = {}
    text: str
    otherwise: str = ""  # for a run that has the table, but no such result


class Examples(Strict):
    """Texts that the page lists. The function of this name in examples.py gets the `files`."""

    caption: str
    files: list[str]  # TSV files inside the study's folder, in which `{model}` is filled in
    filters: list[str] = []  # the columns that a reader can choose a value of


class Reference(Strict):
    """A work to cite. One that bears the name of a data set in sources.yaml is cited with it."""

    title: str
    authors: list[str]  # each as "Family, Given"
    year: int
    url: str
    venue: str = ""  # the proceedings, unless it is cited as a preprint


def _bare_caption(given: Any) -> Any:
    return {"caption": given} if isinstance(given, str) else given


class Declared(Strict):
    name: str = ""  # in headings, if not the folder's name with a capital
    title: str
    question: str = ""  # what it asks and how, for someone who has not read the paper
    paper: str = ""  # if it follows one: its key in `references`
    paper_data: str = ""  # the name of that paper's data in sources.yaml
    references: dict[str, Reference] = {}
    methods: dict[str, Method] = {}
    # Explained wherever the page has them. Other spellings follow the name: "gap | group_dif".
    terms: dict[str, str] = {}
    labels: dict[str, str] = {}  # the same, but only as a whole cell or column, or in “quotes”
    text_columns: list[str] = []  # never read as numbers or as missing, in any study's tables
    headlines: dict[str, Headline] = {}
    figures: dict[str, str] = {}  # of each model, with their captions
    comparisons: dict[str, Comparison] = {}
    tables: dict[str, Annotated[Table, BeforeValidator(_bare_caption)]] = {}
    examples: dict[str, Examples] = {}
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
