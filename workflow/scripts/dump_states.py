from answerlens.io.shards import shard_of
from answerlens.io.tables import read_table
from answerlens.planning.jobs import job
from answerlens.planning.model_jobs import load_for_job
from answerlens.subspaces.measure.dump import dump_states

with job(snakemake.log[0]):
    model = load_for_job(snakemake, snakemake.params.random_seed)
    shard = int(snakemake.wildcards.shard)
    answers = shard_of(
        read_table(snakemake.input.answers), "passage", shard, snakemake.params.shards
    )
    dump_states(
        model,
        answers,
        snakemake.output[0],
        snakemake.params.column,
        snakemake.resources.batch_tokens,
    )
