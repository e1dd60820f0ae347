from functools import partial

from answerlens.planning.jobs import job
from answerlens.engine.devices import claim_device
from answerlens.hub.models import Checkpoint
from answerlens.io.tables import read_table, write_table
from answerlens.subspaces.data.augmentation import add_rewrites
from answerlens.subspaces.measure.rewriting import write_replies
from answerlens.subspaces.settings import Augment

with job(snakemake.log[0]):
    params, checkpoint = snakemake.params, Checkpoint.load(snakemake.input.checkpoint)
    settings = Augment(**params.rewriter, group_size=params.group_size)
    local = partial(write_replies, checkpoint, claim_device(snakemake.resources.device))
    answers, counts = map(read_table, (snakemake.input.answers, snakemake.input.counts))
    answers, counts = add_rewrites(answers, counts, settings, params.length_difference, local)
    write_table(answers, snakemake.output.answers)
    write_table(counts, snakemake.output.counts)
