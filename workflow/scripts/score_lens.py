from pathlib import Path

from answerlens.hub.models import Checkpoint
from answerlens.io.tables import write_results
from answerlens.lens.head import Head
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.lens.tuned import TunedLens
from answerlens.planning.jobs import job
from answerlens.planning.model_jobs import load_for_job

with job(snakemake.log[0]):
    checkpoint = Checkpoint.load(snakemake.input.checkpoint)
    model = load_for_job(snakemake)
    lens = TunedLens.load(Path(snakemake.input.lens[0]).parent, checkpoint, Head.of(model.network))
    text = lens_text(
        model, snakemake.input.text, snakemake.params.tokens, snakemake.params.seed, held_out=True
    )
    tables = {"lens_kl": held_out_kl(model.network, lens, text)}
    write_results(tables, snakemake.output, snakemake.wildcards.model)
