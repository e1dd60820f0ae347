from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_model
from answerlens.hub.models import Checkpoint
from answerlens.jobs import job
from answerlens.recall.generate import generate_answers
from answerlens.recall.mentions import Names
from answerlens.shards import shard_of
from answerlens.tables import read_table, write_table

with job(snakemake.log[0]):
    device = claim_device(snakemake.resources.device)
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_model(checkpoint, **snakemake.params.model, device=device)
    shard = int(snakemake.wildcards.shard)
    queries = shard_of(read_table(snakemake.input.queries), "fact", shard, snakemake.params.shards)
    generations = generate_answers(
        model,
        queries,
        Names(snakemake.params.aliases),
        snakemake.output.states,
        snakemake.params.steps,
        snakemake.resources.batch_tokens,
    )
    write_table(generations, snakemake.output.generations)
