from answerlens.planning.jobs import job
from answerlens.io.tables import read_table
from answerlens.recall.detection.features import pick_vectors

with job(snakemake.log[0]):
    answers = read_table(snakemake.input.answers)
    pick_vectors(answers, snakemake.input.states, snakemake.input.head, snakemake.output[0])
