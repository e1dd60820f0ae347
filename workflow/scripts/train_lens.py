from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.config.settings import LensTraining
from answerlens.hub.models import Checkpoint
from answerlens.lens.head import Head
from answerlens.lens.training import train_lens
from answerlens.planning.model_jobs import load_for_job

with job(snakemake.log[0]):
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_for_job(snakemake)
    training = LensTraining(**snakemake.params.training, text=list(snakemake.input.text))
    lens = train_lens(model, training, snakemake.params.seed)
    lens.save(Path(snakemake.output[0]).parent, checkpoint, Head.of(model.network))
