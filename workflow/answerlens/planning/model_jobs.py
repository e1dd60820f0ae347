"""What a model job starts with: its device and its model, as its rule names them."""

from typing import Any

from answerlens.engine.devices import claim_device
from answerlens.engine.loading import Model, load_model
from answerlens.hub.models import Checkpoint


def load_for_job(snakemake: Any, random_seed: int | None = None) -> Model:
    """The model of a rule that has `input.checkpoint`, `params.model` and `model_job` resources."""
    return load_model(
        Checkpoint.load(snakemake.input.checkpoint),
        **snakemake.params.model,
        device=claim_device(snakemake.resources.device, snakemake.resources.cards),
        gpus=snakemake.resources.cards,
        random_seed=random_seed,
    )
