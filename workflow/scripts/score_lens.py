from answerlens.planning.jobs import job
from answerlens.io.tables import write_results
from answerlens.lens.head import Head
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.planning.model_jobs import load_for_job, load_lens

with job(snakemake.log[0]):
    model, params = load_for_job(snakemake), snakemake.params
    lens = load_lens(snakemake, Head.of(model.network))
    assert lens
    text = lens_text(model, snakemake.input.text, params.tokens, params.seed, held_out=True)
    tables = {"lens_kl": held_out_kl(model.network, lens, text)}
    write_results(tables, snakemake.output, snakemake.wildcards.model)
