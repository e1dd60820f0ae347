from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results, write_table
from answerlens.recall.data.grading import QueryGrader
from answerlens.recall.repair.tables import grade_decoders, repair_tables
from answerlens.recall.settings import Grading

with job(snakemake.log[0]):
    given, params = snakemake.input, snakemake.params
    grader = QueryGrader(Grading(**params.words), params.aliases, params.language)
    answers, branches = read_table(given.answers), list(map(read_table, given.branches))
    decoded = grade_decoders(answers, read_table(given.first_tokens), branches, grader)
    write_table(decoded, snakemake.output.decoded)
    tables = repair_tables(answers, decoded, params.seed)
    write_results(tables, snakemake.output.tables, snakemake.wildcards.model)
