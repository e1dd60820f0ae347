import json

from answerlens.planning.jobs import job
from answerlens.io.files import writing

with job(snakemake.log[0]), writing(snakemake.output[0]) as partial:
    partial.write_text(json.dumps(snakemake.params.settings, indent=2) + "\n", encoding="utf-8")
