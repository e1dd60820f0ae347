from answerlens.planning.jobs import job
from answerlens.hub.models import fetch_model

with job(snakemake.log[0]):
    model = snakemake.params.hub or {"source": snakemake.resources.source}
    fetch_model(**model, cache=snakemake.resources.cache or None).save(snakemake.output[0])
