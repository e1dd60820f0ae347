from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.subspaces.data.selection import prepare_questions
from answerlens.subspaces.settings import Selection

with job(snakemake.log[0]):
    params = snakemake.params
    made = prepare_questions(
        snakemake.input, params.columns, Selection(**params.selection), params.limit, params.seed
    )
    for name, table in made._asdict().items():
        write_table(table, snakemake.output[name])
