from answerlens.planning.jobs import job
from answerlens.io.tables import read_table
from answerlens.subspaces.probes.scores import fit_probes

with job(snakemake.log[0]):
    texts = read_table(snakemake.input.texts)
    fit_probes(texts, snakemake.input.states, snakemake.output[0], snakemake.params.seed)
