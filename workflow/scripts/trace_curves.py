from pathlib import Path

from answerlens.engine.devices import claim_device
from answerlens.hub.models import Checkpoint
from answerlens.io.tables import join_tables, read_table
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens
from answerlens.planning.jobs import job
from answerlens.recall.measure.tracing import trace_curves

with job(snakemake.log[0]):
    head = Head.load(snakemake.input.head, claim_device(snakemake.resources.device))
    lens = None
    if snakemake.input.lens:
        checkpoint = Checkpoint.load(snakemake.input.checkpoint)
        lens = TunedLens.load(Path(snakemake.input.lens[0]).parent, checkpoint, head)
    answers, pairs = read_table(snakemake.input.answers), join_tables(snakemake.input.pairs)
    trace_curves(answers, pairs, snakemake.input.states, head, lens, snakemake.output[0])
