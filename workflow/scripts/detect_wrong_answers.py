from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results
from answerlens.qa.detection.tables import detection_tables
from answerlens.qa.measure.stored import Observed

with job(snakemake.log[0]):
    answers, observed = read_table(snakemake.input.graded), Observed.load(snakemake.input.observed)
    params, folder = snakemake.params, Path(snakemake.output.detector[0]).parent
    tables = detection_tables(answers, observed, params.instruction, params.seed, folder)
    write_results(tables, snakemake.output.tables, snakemake.wildcards.model)
