from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.qa.data.questions import prepare_questions

with job(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    how = (params.columns, params.limit, params.seed, params.language)
    made = prepare_questions(files.data, files.transfer, *how)
    for name, table in made._asdict().items():
        write_table(table, snakemake.output[name])
