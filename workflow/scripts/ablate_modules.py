from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_table
from answerlens.planning.model_jobs import load_for_job
from answerlens.recall.data.pairs import read_ablated_pairs
from answerlens.recall.measure.ablate import ablate_pairs

with job(snakemake.log[0]):
    answers, pairs = read_table(snakemake.input.answers), read_ablated_pairs(snakemake)
    model, batch_tokens = load_for_job(snakemake), snakemake.resources.batch_tokens
    write_table(ablate_pairs(model, answers, pairs, batch_tokens), snakemake.output[0])
