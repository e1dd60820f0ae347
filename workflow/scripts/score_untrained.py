from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.subspaces.layer_training.trials import Trial

with job(snakemake.log[0]):
    write_table(Trial.of_job(snakemake).held_out_scores(layers="none", seed=0), snakemake.output[0])
