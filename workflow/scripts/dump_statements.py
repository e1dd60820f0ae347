from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, shard_of
from answerlens.planning.model_jobs import load_for_job
from answerlens.subspaces.measure.dump import as_answers, dump_states

with job(snakemake.log[0]):
    params, shard = snakemake.params, int(snakemake.wildcards.shard)
    texts = shard_of(
        as_answers(read_table(snakemake.input.statements)), "text", shard, params.shards
    )
    model = load_for_job(snakemake, params.random_seed)
    dump_states(model, texts, snakemake.output[0], batch_tokens=snakemake.resources.batch_tokens)
