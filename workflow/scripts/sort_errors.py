from answerlens.io.tables import or_note, read_table, write_results
from answerlens.planning.jobs import job
from answerlens.recall.analysis.error_kinds import error_tables
from answerlens.recall.analysis.error_rates import accuracy_by_popularity, popularity_correlation

with job(snakemake.log[0]):
    answers, popularity = map(read_table, (snakemake.input.answers, snakemake.input.popularity))
    seed, model, path = snakemake.params.seed, snakemake.wildcards.model, snakemake.input.labels
    labels = (path, model, snakemake.params.models) if path else None
    tables = error_tables(answers, popularity, seed, snakemake.params.language, labels) | {
        "fig9_popularity": or_note(accuracy_by_popularity, answers, popularity, seed),
        "popularity_correlation": or_note(popularity_correlation, answers, popularity, seed),
    }
    write_results(tables, snakemake.output, model)
