"""The tables that models read, worked out ahead of their jobs. An edit to the data that leaves such
a table as it was then plans no model work, not even in a dry run."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from answerlens.config.settings import Settings
from answerlens.errors import InputError
from answerlens.studies import studies_in


class Forecast:
    def __init__(self, settings: Settings) -> None:
        self.tables = {s.folder / s.texts: s for s in studies_in(settings).values() if s.texts}
        self.file = cache(self._file)
        self._scratch: TemporaryDirectory[str] | None = None  # deleted with this object

    def _file(self, path: Path) -> Path | None:
        """A scratch copy of a result as it will be once it is made. None: it cannot be told."""
        if path not in self.tables:
            return None
        from answerlens.io.tables import write_table

        try:
            table = self.tables[path].survey().texts()
        except InputError:  # its job will say what is wrong
            return None
        if table is None:
            return None
        self._scratch = self._scratch or TemporaryDirectory()
        write_table(table, copy := Path(self._scratch.name, path.parent.name, path.name))
        return copy
