from answerlens.planning.jobs import job
from answerlens.io.tables import join_tables
from answerlens.planning.model_jobs import load_head
from answerlens.recall.measure.tracing import trace_modules

with job(snakemake.log[0]):
    pairs = join_tables(snakemake.input.pairs)
    trace_modules(pairs, snakemake.input.states, load_head(snakemake), snakemake.output[0])
