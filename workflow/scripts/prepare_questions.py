from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.qa.data.questions import prepare_questions

with job(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    made = prepare_questions(files.data, files.transfer, params.columns, params.limit, params.seed)
    for table, path in zip(made.pools(), snakemake.output.questions, strict=False):
        write_table(table, path)
    write_table(made.counts, snakemake.output.counts)
    write_table(made.left_out, snakemake.output.left_out)
