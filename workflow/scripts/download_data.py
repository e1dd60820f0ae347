from answerlens.planning.jobs import job
from answerlens.io.credentials import addresses_of
from answerlens.io.downloads import download

with job(snakemake.log[0]):
    download(
        addresses_of(snakemake.resources.source),
        snakemake.params.sha256,
        snakemake.params.members,
        list(snakemake.output),
    )
