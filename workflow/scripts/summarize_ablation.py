from answerlens.planning.jobs import job
from answerlens.io.tables import or_note, read_table, write_results
from answerlens.recall.data.pairs import read_ablated_pairs
from answerlens.recall.measure.positions import mean_effects

with job(snakemake.log[0]):
    pairs, effects = read_ablated_pairs(snakemake), read_table(snakemake.input.effects)
    table = or_note(mean_effects, pairs, effects)
    write_results({"fig7_ablation": table}, snakemake.output, snakemake.wildcards.model)
