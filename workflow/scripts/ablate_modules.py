from answerlens.io.tables import read_table, write_table
from answerlens.planning.jobs import job
from answerlens.planning.model_jobs import load_for_job
from answerlens.recall.data.pairs import sample_pairs
from answerlens.recall.measure.ablate import ablate_pairs

with job(snakemake.log[0]):
    model = load_for_job(snakemake)
    sampled = sample_pairs(
        read_table(snakemake.input.pairs), snakemake.params.pairs, snakemake.params.seed
    )
    answers = read_table(snakemake.input.answers)
    write_table(
        ablate_pairs(model, answers, sampled, snakemake.resources.batch_tokens), snakemake.output[0]
    )
