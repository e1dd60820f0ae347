"""The tables that models read, worked out ahead of their jobs. An edit to the data that leaves such
a table as it was then plans no model work, not even in a dry run."""

import tempfile
from functools import cache
from pathlib import Path

from answerlens.errors import InputError
from answerlens.planning.contents import whole_digest
from answerlens.settings import Settings


class Forecast:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.queries = settings.folder / "recall/queries.tsv"
        self.texts = settings.folder / "subspaces/answers.tsv"
        self.digest = cache(self._digest)

    def _digest(self, path: Path) -> str | None:
        """What the digest of a result will be once it is made again. None: it cannot be told."""
        if path not in (self.queries, self.texts):
            return None
        from answerlens.survey import Survey
        from answerlens.tables import write_table

        survey = Survey(self.settings)
        try:
            table = survey.texts if path == self.texts else survey.queries and survey.queries[0]
        except InputError:  # its job will say what is wrong
            return None
        if table is None:
            return None
        with tempfile.TemporaryDirectory() as scratch:
            write_table(table, Path(scratch, path.name))
            return whole_digest(Path(scratch, path.name))
