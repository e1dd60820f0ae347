from answerlens.planning.jobs import job
from answerlens.io.tables import write_table
from answerlens.subspaces.data.statements import read_statements

with job(snakemake.log[0]):
    for name, table in read_statements(snakemake.input, snakemake.params.columns)._asdict().items():
        write_table(table, snakemake.output[name])
