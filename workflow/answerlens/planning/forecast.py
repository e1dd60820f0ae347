"""The tables that models read, worked out ahead of their jobs. An edit to the data that leaves such
a table as it was then plans no model work, not even in a dry run."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from answerlens.config.settings import Settings
from answerlens.errors import InputError


class Forecast:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.queries = settings.folder / "recall/queries.tsv"
        self.texts = settings.folder / "subspaces/answers.tsv"
        self.file = cache(self._file)
        self._scratch: TemporaryDirectory[str] | None = None  # deleted with this object

    def _file(self, path: Path) -> Path | None:
        """A scratch copy of a result as it will be once it is made. None: it cannot be told."""
        if path not in (self.queries, self.texts):
            return None
        from answerlens.io.tables import write_table
        from answerlens.planning.survey import Survey

        survey = Survey(self.settings)
        try:
            table = survey.texts if path == self.texts else survey.queries and survey.queries[0]
        except InputError:  # its job will say what is wrong
            return None
        if table is None:
            return None
        self._scratch = self._scratch or TemporaryDirectory()
        write_table(table, copy := Path(self._scratch.name, path.name))
        return copy
