"""What a model job starts with: its model, or only the head, and the lens that its rule names."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from answerlens.engine.devices import claim_device
from answerlens.hub.models import Checkpoint
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens

if TYPE_CHECKING:
    from answerlens.engine.loading import Model


def load_for_job(snakemake: Any, random_seed: int | None = None) -> Model:
    """The model of a rule that has `input.checkpoint`, `params.model` and `model_job` resources."""
    from answerlens.engine.loading import load_model  # a head needs no transformers

    return load_model(
        Checkpoint.load(snakemake.input.checkpoint),
        **snakemake.params.model,
        device=claim_device(snakemake.resources.device, snakemake.resources.cards),
        gpus=snakemake.resources.cards,
        random_seed=random_seed,
    )


def load_head(snakemake: Any) -> Head:
    """The head of a rule that has `input.head` and `model_job` resources."""
    return Head.load(snakemake.input.head, claim_device(snakemake.resources.device))


def load_lens(snakemake: Any, head: Head) -> TunedLens | None:
    """The tuned lens of a rule that has `input.checkpoint` and `input.lens`, which may be empty."""
    if not (files := snakemake.input.lens):
        return None
    return TunedLens.load(Path(files[0]).parent, Checkpoint.load(snakemake.input.checkpoint), head)
