from answerlens.planning.jobs import job
from answerlens.io.measurements import Measurements
from answerlens.io.tables import read_table, write_results
from answerlens.recall.analysis.contrasts import contrast_table
from answerlens.recall.data.pairs import read_ablated_pairs

with job(snakemake.log[0]):
    files, ablated, seed = snakemake.input, read_ablated_pairs(snakemake), snakemake.params.seed
    pairs, paper_pairs, effects = map(read_table, (files.pairs, files.paper_pairs, files.effects))
    curves, modules = map(Measurements.load, (files.curves, files.modules))
    table = contrast_table(pairs, paper_pairs, ablated, curves, modules, effects, seed)
    write_results({"contrasts": table}, snakemake.output, snakemake.wildcards.model)
