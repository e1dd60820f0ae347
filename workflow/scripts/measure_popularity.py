from answerlens.io.tables import read_table, write_table
from answerlens.planning.jobs import job
from answerlens.recall.data import popularity

with job(snakemake.log[0]):
    subjects = read_table(snakemake.input.queries)["subject"].unique().tolist()
    if snakemake.input.views:
        table = popularity.by_file(subjects, snakemake.input.views)
    elif snakemake.params.year:
        table = popularity.by_wikipedia(subjects, snakemake.params.year, snakemake.resources.cache)
    else:
        table = popularity.by_word_frequency(subjects, snakemake.params.language)
    write_table(table, snakemake.output[0])
