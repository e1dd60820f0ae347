from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.report.plotting import plot

with job(snakemake.log[0]):
    for table in map(Path, snakemake.input):
        plot(snakemake.params.study, table, table.with_suffix(".png"), table.with_suffix(".svg"))
