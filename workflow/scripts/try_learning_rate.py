from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.layer_training.trials import Trial

with job(snakemake.log[0]):
    wildcards, path = snakemake.wildcards, Path(snakemake.output[0])
    ranks = read_table(snakemake.input.ranks).query("layers == @wildcards.layers and seed == 0")
    trial, rate = Trial.of_job(snakemake), float(wildcards.rate)
    write_table(trial.try_rate(ranks, rate, snakemake.params.schedule, path.parent), path)
