from answerlens.jobs import job
from answerlens.model_jobs import load_for_job
from answerlens.recall.generate import complete_states
from answerlens.tables import read_table

with job(snakemake.log[0]):
    complete_states(
        lambda: load_for_job(snakemake),
        read_table(snakemake.input.answers),
        snakemake.input.states,
        snakemake.output[0],
        snakemake.resources.batch_tokens,
    )
