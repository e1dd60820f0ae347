from answerlens.planning.jobs import job
from answerlens.engine.devices import claim_device
from answerlens.hub.models import Checkpoint
from answerlens.io.tables import read_table
from answerlens.subspaces.data.requests import answers_to_rewrite
from answerlens.subspaces.measure.rewriting import write_replies
from answerlens.subspaces.settings import Augment

with job(snakemake.log[0]):
    params, checkpoint = snakemake.params, Checkpoint.load(snakemake.input.checkpoint)
    answers = answers_to_rewrite(read_table(snakemake.input.answers), params.group_size)
    device = claim_device(snakemake.resources.device)
    write_replies(checkpoint, device, answers, Augment(**params.rewriter), snakemake.output[0])
