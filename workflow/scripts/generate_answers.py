from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, shard_of, write_table
from answerlens.planning.model_jobs import load_for_job
from answerlens.recall.measure.generate import generate_answers

with job(snakemake.log[0]):
    params, batch_tokens = snakemake.params, snakemake.resources.batch_tokens
    shard = int(snakemake.wildcards.shard)
    queries = shard_of(read_table(snakemake.input.queries), "fact", shard, params.shards)
    model = load_for_job(snakemake)
    made = generate_answers(model, queries, snakemake.output.states, params.steps, batch_tokens)
    write_table(made, snakemake.output.generations)
