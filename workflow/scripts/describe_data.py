from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.data.rouge import describe_data

with job(snakemake.log[0]):
    write_table(describe_data(read_table(snakemake.input[0])), snakemake.output[0])
