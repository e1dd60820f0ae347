"""The data files behind a run's results, by the records of what made each."""

from answerlens.config.settings import Settings
from answerlens.planning.provenance import Provenance
from answerlens.studies import studies_in


def files_read(settings: Settings) -> dict[str, dict[str, str]]:
    """For each study, the SHA-256 digest of every file but weights that went into it, by name."""
    provenance, found = Provenance(settings.folder), {}
    for name, study in studies_in(settings).items():
        pending, sources = study.results(), set()
        seen = set(pending)
        while pending:
            path = pending.pop()
            if path.name != "checkpoint.json" and (record := provenance.record(path)):
                sources |= set(record.recipe.sources)
                inputs = {settings.folder / each for each in record.recipe.inputs} - seen
                pending += inputs
                seen |= inputs
        names = [file for file, _ in sources]
        # A record has only a file's name, which two folders may share.
        found[name] = {
            file + f" ({digest[:4]})" * (names.count(file) > 1): digest
            for file, digest in sorted(sources)
        }
    return found
