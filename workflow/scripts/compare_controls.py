from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results
from answerlens.subspaces.analysis.controls import control_tables, read_controls
from answerlens.subspaces.measure.cosines import read_cosines

with job(snakemake.log[0]):
    answers = read_table(snakemake.input.answers)
    questions = read_cosines(answers, snakemake.input.cosines)
    controls = read_controls(answers, snakemake.input.controls, snakemake.params.wording)
    tables = control_tables(questions, controls, snakemake.params.seed)
    write_results(tables, snakemake.output, snakemake.wildcards.model)
