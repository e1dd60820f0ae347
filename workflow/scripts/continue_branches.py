from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, shard_of, write_table
from answerlens.planning.model_jobs import load_for_job
from answerlens.recall.repair.branches import continue_branches

with job(snakemake.log[0]):
    params, shard = snakemake.params, int(snakemake.wildcards.shard)
    firsts = shard_of(read_table(snakemake.input.first_tokens), "fact", shard, params.shards)
    model, batch_tokens = load_for_job(snakemake), snakemake.resources.batch_tokens
    write_table(continue_branches(model, firsts, params.steps, batch_tokens), snakemake.output[0])
