from answerlens.planning.jobs import job
from answerlens.io.measurements import Measurements
from answerlens.io.tables import or_note, read_table, write_results
from answerlens.recall.analysis.curves import mean_contributions

with job(snakemake.log[0]):
    pairs, modules = read_table(snakemake.input.pairs), Measurements.load(snakemake.input.modules)
    tables = {"fig6_modules": or_note(mean_contributions, pairs, modules, snakemake.params.seed)}
    write_results(tables, snakemake.output, snakemake.wildcards.model)
