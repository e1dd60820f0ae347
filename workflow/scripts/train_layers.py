from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.layer_training.trials import Trial

with job(snakemake.log[0]):
    layers, seed = snakemake.wildcards.layers, int(snakemake.wildcards.seed)
    ranks = read_table(snakemake.input.ranks).query("layers == @layers and seed == @seed")
    path, tries = Path(snakemake.output[0]), list(map(Path, snakemake.input.tries))
    trial = Trial.of_job(snakemake)
    rate = trial.train_at_best_rate(ranks, tries, snakemake.params.schedule, path.parent)
    write_table(trial.held_out_scores(layers=layers, seed=seed, learning_rate=rate), path)
