from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.recall.data.queries import prepare_queries

with job(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    made = prepare_queries(files.facts, files.templates, params.columns, params.limit, params.seed)
    for name, table in made._asdict().items():
        write_table(table, snakemake.output[name])
