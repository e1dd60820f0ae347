from pathlib import Path

from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_model
from answerlens.hub.models import Checkpoint
from answerlens.jobs import job
from answerlens.lens.head import Head
from answerlens.lens.training import train_lens
from answerlens.settings import LensTraining

with job(snakemake.log[0]):
    device = claim_device(snakemake.resources.device)
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_model(checkpoint, **snakemake.params.model, device=device)
    training = LensTraining(**snakemake.params.training, text=list(snakemake.input.text))
    lens = train_lens(model, training, snakemake.params.seed)
    lens.save(Path(snakemake.output[0]).parent, checkpoint, Head.of(model.network))
