import json

from answerlens.planning.jobs import job
from answerlens.io.files import write_text
from answerlens.lens.text import lens_text
from answerlens.planning.model_jobs import load_for_job

with job(snakemake.log[0]):
    model, params = load_for_job(snakemake), snakemake.params
    files, seed = list(snakemake.input.text), params.seed
    scored, seen = (
        [p for p in lens_text(model, files, tokens, seed, held_out=held_out) if len(p) > 1]
        for tokens, held_out in [(params.tokens, True), (4 * params.tokens, False)]
    )
    cut = max(1, len(seen) // 4)
    text = {"training": seen[cut:], "validation": seen[:cut], "held_out": scored}
    write_text(snakemake.output[0], json.dumps(text))
