from answerlens.planning.jobs import job
from answerlens.io.tables import labelled, read_table, write_table
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.data.grading import QueryGrader, count_known, grade_answers
from answerlens.recall.settings import Grading

with job(snakemake.log[0]):
    params = snakemake.params
    grader = QueryGrader(Grading(**params.words), params.aliases, params.language)
    generations = [read_table(path) for path in snakemake.input.generations]
    vocabulary = Vocabulary.load(snakemake.input.vocabulary)
    answers = grade_answers(read_table(snakemake.input.queries), generations, grader, vocabulary)
    counts = count_known(answers, grader, params.seed)
    write_table(answers, snakemake.output.answers)
    write_table(labelled(counts, model=snakemake.wildcards.model), snakemake.output.counts)
