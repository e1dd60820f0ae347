from answerlens.jobs import job
from answerlens.model_jobs import load_for_job
from answerlens.recall.generate import generate_answers
from answerlens.shards import shard_of
from answerlens.tables import read_table, write_table

with job(snakemake.log[0]):
    model = load_for_job(snakemake)
    shard = int(snakemake.wildcards.shard)
    queries = shard_of(read_table(snakemake.input.queries), "fact", shard, snakemake.params.shards)
    generations = generate_answers(
        model,
        queries,
        snakemake.output.states,
        snakemake.params.steps,
        snakemake.resources.batch_tokens,
    )
    write_table(generations, snakemake.output.generations)
