from answerlens.io.tables import join_tables, write_table
from answerlens.planning.jobs import job

with job(snakemake.log[0]):
    write_table(join_tables(snakemake.input), snakemake.output[0])
