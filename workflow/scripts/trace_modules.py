from answerlens.engine.devices import claim_device
from answerlens.io.tables import join_tables
from answerlens.lens.head import Head
from answerlens.planning.jobs import job
from answerlens.recall.measure.tracing import trace_modules

with job(snakemake.log[0]):
    head = Head.load(snakemake.input.head, claim_device(snakemake.resources.device))
    trace_modules(
        join_tables(snakemake.input.pairs), snakemake.input.states, head, snakemake.output[0]
    )
