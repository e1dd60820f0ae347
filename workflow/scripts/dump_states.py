from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_model
from answerlens.hub.models import Checkpoint
from answerlens.jobs import job
from answerlens.shards import shard_of
from answerlens.subspaces.dump import dump_states
from answerlens.tables import read_table

with job(snakemake.log[0]):
    device = claim_device(snakemake.resources.device)
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_model(
        checkpoint,
        **snakemake.params.model,
        device=device,
        random_seed=snakemake.params.random_seed,
    )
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
