from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.recall.data.popularity import measure_popularity

with job(snakemake.log[0]):
    subjects = read_table(snakemake.input.queries)["subject"].unique().tolist()
    views, params, cache = snakemake.input.views, snakemake.params, snakemake.resources.cache
    table = measure_popularity(subjects, views, params.year, params.language, cache)
    write_table(table, snakemake.output[0])
