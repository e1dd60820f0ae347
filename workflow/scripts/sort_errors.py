from answerlens.planning.jobs import job
from answerlens.io.tables import or_note, read_table, write_results
from answerlens.recall.analysis.error_kinds import error_tables
from answerlens.recall.analysis.error_rates import accuracy_by_popularity, popularity_correlation

with job(snakemake.log[0]):
    files, params, model = snakemake.input, snakemake.params, snakemake.wildcards.model
    given = read_table(files.answers), read_table(files.popularity), params.seed
    tables = error_tables(*given, params.language, files.labels, model, params.models) | {
        "fig9_popularity": or_note(accuracy_by_popularity, *given),
        "popularity_correlation": or_note(popularity_correlation, *given),
    }
    write_results(tables, snakemake.output, model)
