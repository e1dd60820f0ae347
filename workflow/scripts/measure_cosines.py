from answerlens.planning.jobs import job
from answerlens.io.tables import read_table
from answerlens.subspaces.measure.cosines import measure_cosines

with job(snakemake.log[0]):
    measure_cosines(
        read_table(snakemake.input.answers), snakemake.input.states, snakemake.output[0]
    )
