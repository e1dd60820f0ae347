import pandas as pd

from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results
from answerlens.subspaces.layer_training.tables import training_tables

with job(snakemake.log[0]):
    scores, tried = (
        pd.concat(map(read_table, paths), ignore_index=True)
        for paths in (snakemake.input.scores, snakemake.input.tries)
    )
    ranks = read_table(snakemake.input.ranks)
    tables = training_tables(scores, tried, ranks, snakemake.params.seed)
    write_results(tables, snakemake.output, snakemake.wildcards.model)
