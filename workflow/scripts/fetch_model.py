from answerlens.hub.models import fetch_model
from answerlens.jobs import job

with job(snakemake.log[0]):
    fetch_model(**snakemake.params.model, cache=snakemake.resources.cache or None).save(
        snakemake.output[0]
    )
