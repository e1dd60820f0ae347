from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.data.pairs import pair_queries, require_known, with_paper_labels

with job(snakemake.log[0]):
    vocabulary = Vocabulary.load(snakemake.input.vocabulary)
    answers, seed = read_table(snakemake.input.answers), snakemake.params.seed
    require_known(answers)
    write_table(pair_queries(answers, vocabulary, seed), snakemake.output.pairs)
    write_table(
        pair_queries(with_paper_labels(answers), vocabulary, seed), snakemake.output.paper_pairs
    )
