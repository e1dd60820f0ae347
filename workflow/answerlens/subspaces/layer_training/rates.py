"""The choice of a learning rate, for the trainings and for their table."""

import pandas as pd

from answerlens.errors import InputError

MOST_DRIFT = 0.1  # nats a token of general text, or about a tenth more perplexity


def best_rate(tried: pd.DataFrame) -> int:
    """The label of the row with the lowest validation loss, of those that leave general text much
    as it was; or else of the one that changes it least. A training that diverged has no loss."""
    if tried["loss"].isna().all():
        raise InputError(
            "Training diverged at every rate. Lower `subspaces.train_layers.learning_rates`, or "
            "set the model's `dtype` to bfloat16 or float32."
        )
    losses = tried["loss"][tried["drift"] <= MOST_DRIFT].dropna()
    return int((losses if len(losses) else tried["drift"][tried["loss"].notna()]).idxmin())
