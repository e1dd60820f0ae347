from answerlens.io.shards import shard_of
from answerlens.io.tables import read_table, write_table
from answerlens.planning.jobs import job
from answerlens.planning.model_jobs import load_for_job
from answerlens.recall.measure.generate import generate_answers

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
