from answerlens.io.tables import read_table, write_results
from answerlens.planning.jobs import job
from answerlens.recall.analysis.contrasts import contrast_table
from answerlens.recall.data.pairs import sample_pairs
from answerlens.recall.measure.measurements import Measurements

with job(snakemake.log[0]):
    pairs, effects = read_table(snakemake.input.pairs), read_table(snakemake.input.effects)
    curves, modules = map(Measurements.load, (snakemake.input.curves, snakemake.input.modules))
    sampled = sample_pairs(pairs, snakemake.params.pairs, snakemake.params.seed)
    paper_pairs = read_table(snakemake.input.paper_pairs)
    contrasts = contrast_table(
        pairs, paper_pairs, sampled, curves, modules, effects, snakemake.params.seed
    )
    write_results({"contrasts": contrasts}, snakemake.output, snakemake.wildcards.model)
