from answerlens.planning.jobs import job
from answerlens.io.files import read_json
from answerlens.io.tables import write_table
from answerlens.subspaces.layer_training.trials import Trial

with job(snakemake.log[0]):
    trial, pieces = Trial.of_job(snakemake), read_json(snakemake.input.text)
    write_table(trial.held_out_scores(pieces, layers="none", seed=0), snakemake.output[0])
