from answerlens.io.tables import or_note, read_table, write_results
from answerlens.planning.jobs import job
from answerlens.recall.data.pairs import sample_pairs
from answerlens.recall.measure.positions import mean_effects

with job(snakemake.log[0]):
    sampled = sample_pairs(
        read_table(snakemake.input.pairs), snakemake.params.pairs, snakemake.params.seed
    )
    tables = {"fig7_ablation": or_note(mean_effects, sampled, read_table(snakemake.input.effects))}
    write_results(tables, snakemake.output, snakemake.wildcards.model)
