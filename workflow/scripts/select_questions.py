from answerlens.planning.jobs import job
from answerlens.config.settings import Selection
from answerlens.io.tables import write_table
from answerlens.subspaces.data.selection import prepare_questions

with job(snakemake.log[0]):
    params = snakemake.params
    sieve, left_out = prepare_questions(
        snakemake.input, params.columns, Selection(**params.selection), params.limit, params.seed
    )
    write_table(sieve.answers, snakemake.output.answers)
    write_table(sieve.counts(), snakemake.output.counts)
    write_table(left_out, snakemake.output.left_out)
