from answerlens.planning.jobs import job
from answerlens.io.tables import join_tables, read_table
from answerlens.planning.model_jobs import load_head, load_lens
from answerlens.recall.measure.tracing import trace_curves

with job(snakemake.log[0]):
    head = load_head(snakemake)
    answers, pairs = read_table(snakemake.input.answers), join_tables(snakemake.input.pairs)
    lens = load_lens(snakemake, head)
    trace_curves(answers, pairs, snakemake.input.states, head, lens, snakemake.output[0])
