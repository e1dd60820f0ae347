import json

from answerlens.planning.jobs import job
from answerlens.io.files import write_text
from answerlens.lens.text import lens_text
from answerlens.planning.model_jobs import load_for_job

with job(snakemake.log[0]):
    model, params = load_for_job(snakemake), snakemake.params
    pieces = lens_text(model, list(snakemake.input.text), params.tokens, params.seed, held_out=True)
    write_text(snakemake.output[0], json.dumps([piece for piece in pieces if len(piece) > 1]))
