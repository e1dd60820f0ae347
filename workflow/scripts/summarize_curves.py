from answerlens.planning.jobs import job
from answerlens.io.measurements import Measurements
from answerlens.io.tables import read_table, write_results
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.analysis.curves import curve_tables
from answerlens.recall.settings import Examples

with job(snakemake.log[0]):
    tables = curve_tables(
        read_table(snakemake.input.answers),
        read_table(snakemake.input.pairs),
        read_table(snakemake.input.paper_pairs),
        Measurements.load(snakemake.input.curves),
        Vocabulary.load(snakemake.input.vocabulary),
        Examples(**snakemake.params.examples),
        snakemake.params.seed,
    )
    write_results(tables, snakemake.output, snakemake.wildcards.model)
