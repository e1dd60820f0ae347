from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.data.texts import build_texts

with job(snakemake.log[0]):
    write_table(
        build_texts(read_table(snakemake.input[0]), snakemake.params.prompt), snakemake.output[0]
    )
