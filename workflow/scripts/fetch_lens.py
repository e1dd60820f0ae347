import shutil
from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.hub.lenses import fetch_lens
from answerlens.io.files import writing

with job(snakemake.log[0]):
    folder = fetch_lens(snakemake.resources.address, snakemake.resources.cache or None)
    for path in snakemake.output:
        with writing(path) as partial:
            shutil.copyfile(folder / Path(path).name, partial)
