from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, shard_of
from answerlens.planning.model_jobs import load_for_job
from answerlens.subspaces.data.texts import answers_to_measure
from answerlens.subspaces.measure.dump import dump_states

with job(snakemake.log[0]):
    params, batch_tokens = snakemake.params, snakemake.resources.batch_tokens
    shard = int(snakemake.wildcards.shard)
    answers = answers_to_measure(read_table(snakemake.input.answers), snakemake.wildcards.control)
    answers = shard_of(answers, "passage", shard, params.shards)
    model = load_for_job(snakemake, params.random_seed)
    dump_states(model, answers, snakemake.output[0], params.column, batch_tokens)
