from answerlens.jobs import job
from answerlens.recall.pairs import pair_queries, require_known, with_paper_labels
from answerlens.tables import read_table, write_table
from answerlens.vocabulary import Vocabulary

with job(snakemake.log[0]):
    vocabulary = Vocabulary.load(snakemake.input.vocabulary)
    answers, seed = read_table(snakemake.input.answers), snakemake.params.seed
    require_known(answers)
    write_table(pair_queries(answers, vocabulary, seed), snakemake.output.pairs)
    write_table(
        pair_queries(with_paper_labels(answers), vocabulary, seed), snakemake.output.paper_pairs
    )
