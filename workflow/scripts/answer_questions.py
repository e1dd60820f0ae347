from answerlens.planning.jobs import job
from answerlens.grading.codes import base_language
from answerlens.grading.languages import load_language
from answerlens.io.tables import write_table
from answerlens.lens.head import Head
from answerlens.planning.model_jobs import load_for_job
from answerlens.qa.data.prompts import read_shard
from answerlens.qa.measure.answering import Answerer, store_answers

with job(snakemake.log[0]):
    params, shard = snakemake.params, int(snakemake.wildcards.shard)
    rows, questions = read_shard(
        snakemake.input.questions, shard, params.shards, params.instruction
    )
    model, language = load_for_job(snakemake), load_language(base_language(params.language))
    answerer = Answerer(model, Head.of(model.network), language, snakemake.resources.batch_tokens)
    answers = answerer.write(questions, params.steps, p_true=True)
    table = store_answers(answers, rows, snakemake.output.observed, model.provenance)
    write_table(table, snakemake.output.generations)
