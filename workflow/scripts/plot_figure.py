from answerlens.planning.jobs import job
from answerlens.report.plotting import plot

with job(snakemake.log[0]):
    plot(snakemake.wildcards.study, snakemake.input[0], snakemake.output[0])
