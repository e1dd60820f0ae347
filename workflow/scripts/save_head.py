from answerlens.planning.jobs import job
from answerlens.lens.head import Head
from answerlens.planning.model_jobs import load_for_job

with job(snakemake.log[0]):
    model = load_for_job(snakemake)
    Head.of(model.network).save(snakemake.output.head)
    model.vocabulary.save(snakemake.output.vocabulary)
