from answerlens.engine.devices import claim_device
from answerlens.jobs import job
from answerlens.lens.head import Head
from answerlens.recall.tracing import trace_modules
from answerlens.tables import join_tables

with job(snakemake.log[0]):
    head = Head.load(snakemake.input.head, claim_device(snakemake.resources.device))
    trace_modules(
        join_tables(snakemake.input.pairs), snakemake.input.states, head, snakemake.output[0]
    )
