from answerlens.jobs import job
from answerlens.settings import Selection
from answerlens.subspaces.selection import prepare_questions
from answerlens.tables import write_table

with job(snakemake.log[0]):
    params = snakemake.params
    sieve, left_out = prepare_questions(
        snakemake.input, params.columns, Selection(**params.selection), params.limit, params.seed
    )
    write_table(sieve.answers, snakemake.output.answers)
    write_table(sieve.counts(), snakemake.output.counts)
    write_table(left_out, snakemake.output.left_out)
