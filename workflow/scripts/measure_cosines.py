from answerlens.planning.jobs import job
from answerlens.io.tables import read_table
from answerlens.subspaces.data.texts import answers_to_measure
from answerlens.subspaces.measure.cosines import measure_cosines

with job(snakemake.log[0]):
    answers = answers_to_measure(read_table(snakemake.input.answers), snakemake.wildcards.control)
    measure_cosines(answers, snakemake.input.states, snakemake.output[0])
