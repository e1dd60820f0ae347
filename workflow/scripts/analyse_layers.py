from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results
from answerlens.subspaces.analysis.layers import layer_tables, with_question_text
from answerlens.subspaces.measure.cosines import read_cosines

with job(snakemake.log[0]):
    answers = with_question_text(
        *map(read_table, (snakemake.input.answers, snakemake.input.selected))
    )
    questions = read_cosines(answers, snakemake.input.cosines)
    tables = layer_tables(questions, answers, snakemake.params.example, snakemake.params.seed)
    write_results(tables, snakemake.output, snakemake.wildcards.model)
