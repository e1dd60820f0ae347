from answerlens.planning.jobs import job
from answerlens.config.settings import Augment
from answerlens.io.credentials import addresses_of
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.data.augmentation import augment, request_rewrites
from answerlens.subspaces.data.selection import Sieve

with job(snakemake.log[0]):
    settings = Augment(
        **snakemake.params.rewriter,
        group_size=snakemake.params.group_size,
        base_url=addresses_of("rewriter")[0],
        key_variable=snakemake.resources.key_variable or None,
        concurrency=snakemake.resources.concurrency,
    )
    sieve = Sieve(read_table(snakemake.input.answers), read_table(snakemake.input.counts))
    rewrites = request_rewrites(sieve.answers, settings)
    augment(sieve, rewrites, settings.group_size, snakemake.params.length_difference)
    write_table(sieve.answers, snakemake.output.answers)
    write_table(sieve.counts(), snakemake.output.counts)
