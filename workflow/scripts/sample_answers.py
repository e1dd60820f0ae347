from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.planning.model_jobs import load_for_job
from answerlens.qa.data.prompts import read_shard
from answerlens.qa.measure.sampling import sample_answers

with job(snakemake.log[0]):
    params, shard = snakemake.params, int(snakemake.wildcards.shard)
    rows, questions = read_shard(
        snakemake.input.questions, shard, params.shards, params.instruction
    )
    how = (params.samples, params.steps, params.seed, snakemake.resources.batch_tokens)
    write_table(sample_answers(load_for_job(snakemake), questions, rows, *how), snakemake.output[0])
