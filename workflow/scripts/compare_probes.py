from answerlens.planning.jobs import job
from answerlens.io.tables import write_results
from answerlens.subspaces.probes.tables import probe_tables

with job(snakemake.log[0]):
    given, params = snakemake.input, snakemake.params
    tables = probe_tables(given.texts, given.trained, given.random, params.wording, params.seed)
    write_results(tables, snakemake.output, snakemake.wildcards.model)
