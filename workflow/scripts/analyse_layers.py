from answerlens.jobs import job
from answerlens.subspaces.cosines import read_cosines
from answerlens.subspaces.layers import layer_tables
from answerlens.tables import read_table, write_results

with job(snakemake.log[0]):
    answers = read_table(snakemake.input.answers)
    questions = read_cosines(answers, snakemake.input.cosines)
    tables = layer_tables(questions, answers, snakemake.params.example, snakemake.params.seed)
    write_results(tables, snakemake.output, snakemake.wildcards.model)
