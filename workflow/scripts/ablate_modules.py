from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_model
from answerlens.hub.models import Checkpoint
from answerlens.jobs import job
from answerlens.recall.ablate import ablate_pairs
from answerlens.recall.pairs import sample_pairs
from answerlens.tables import read_table, write_table

with job(snakemake.log[0]):
    device = claim_device(snakemake.resources.device)
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_model(checkpoint, **snakemake.params.model, device=device)
    sampled = sample_pairs(
        read_table(snakemake.input.pairs), snakemake.params.pairs, snakemake.params.seed
    )
    answers = read_table(snakemake.input.answers)
    write_table(
        ablate_pairs(model, answers, sampled, snakemake.resources.batch_tokens), snakemake.output[0]
    )
