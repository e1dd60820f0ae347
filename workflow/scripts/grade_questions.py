from answerlens.planning.jobs import job
from answerlens.io.tables import join_tables, labelled, read_table, write_table
from answerlens.qa.data.agreement import sampled_baselines
from answerlens.qa.data.grading import count_outcomes, grade_answers

with job(snakemake.log[0]):
    files, language = snakemake.input, snakemake.params.language
    generations, samples = ([*map(read_table, own)] for own in (files.generations, files.samples))
    questions = join_tables(files.questions).set_index("row")
    answers = grade_answers(questions, generations, language)
    write_table(sampled_baselines(answers, samples, language), snakemake.output.graded)
    counts = labelled(count_outcomes(answers), model=snakemake.wildcards.model)
    write_table(counts, snakemake.output.counts)
