from answerlens.planning.jobs import job
from answerlens.io.credentials import addresses_of
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.data.augmentation import add_rewrites
from answerlens.subspaces.settings import Augment

with job(snakemake.log[0]):
    settings = Augment(
        **snakemake.params.rewriter,
        group_size=snakemake.params.group_size,
        base_url=addresses_of("rewriter")[0],
        key_variable=snakemake.resources.key_variable or None,
        concurrency=snakemake.resources.concurrency,
    )
    if settings.local:
        settings = settings.model_copy(update={"replies": snakemake.input.written})
    answers, counts = map(read_table, (snakemake.input.answers, snakemake.input.counts))
    answers, counts = add_rewrites(answers, counts, settings, snakemake.params.length_difference)
    write_table(answers, snakemake.output.answers)
    write_table(counts, snakemake.output.counts)
