from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results, write_table
from answerlens.io.vocabulary import Vocabulary
from answerlens.planning.model_jobs import load_head, load_lens
from answerlens.recall.data.grading import QueryGrader
from answerlens.recall.repair.tuning import tune_decoders
from answerlens.recall.settings import Grading

with job(snakemake.log[0]):
    given, params, head = snakemake.input, snakemake.params, load_head(snakemake)
    grader = QueryGrader(Grading(**params.words), params.aliases, params.language)
    answers, vocabulary = read_table(given.answers), Vocabulary.load(given.vocabulary)
    decoders, tables = tune_decoders(
        answers, given.states, head, load_lens(snakemake, head), vocabulary, grader, params.seed
    )
    decoders.save(snakemake.output.decoders)
    write_table(tables["first_tokens"], snakemake.output.first_tokens)
    write_results(tables, snakemake.output.tables, snakemake.wildcards.model)
