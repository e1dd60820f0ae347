from answerlens.planning.jobs import job
from answerlens.io.tables import join_tables, write_table

with job(snakemake.log[0]):
    write_table(join_tables(snakemake.input), snakemake.output[0])
