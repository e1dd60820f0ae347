from answerlens.planning.jobs import job
from answerlens.io.tables import read_table
from answerlens.planning.model_jobs import load_for_job
from answerlens.recall.measure.generate import complete_states

with job(snakemake.log[0]):
    complete_states(
        lambda: load_for_job(snakemake),
        read_table(snakemake.input.answers),
        snakemake.input.states,
        snakemake.output[0],
        snakemake.resources.batch_tokens,
    )
