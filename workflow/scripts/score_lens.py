from pathlib import Path

from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_model
from answerlens.hub.models import Checkpoint
from answerlens.jobs import job
from answerlens.lens.head import Head
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.lens.tuned import TunedLens
from answerlens.tables import write_results

with job(snakemake.log[0]):
    device = claim_device(snakemake.resources.device)
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_model(checkpoint, **snakemake.params.model, device=device)
    lens = TunedLens.load(Path(snakemake.input.lens[0]).parent, checkpoint, Head.of(model.network))
    text = lens_text(
        model, snakemake.input.text, snakemake.params.tokens, snakemake.params.seed, held_out=True
    )
    tables = {"lens_kl": held_out_kl(model.network, lens, text)}
    write_results(tables, snakemake.output, snakemake.wildcards.model)
