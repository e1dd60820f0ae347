from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_model
from answerlens.hub.models import Checkpoint
from answerlens.jobs import job
from answerlens.lens.head import Head

with job(snakemake.log[0]):
    device = claim_device(snakemake.resources.device)
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_model(checkpoint, **snakemake.params.model, device=device)
    Head.of(model.network).save(snakemake.output.head)
    model.vocabulary.save(snakemake.output.vocabulary)
