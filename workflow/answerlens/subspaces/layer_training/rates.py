"""The choice of a learning rate, for the trainings and for their table."""

import pandas as pd

from answerlens.errors import InputError


def best_rate(tried: pd.DataFrame) -> int:
    """The label of the row with the lowest validation loss. A training that diverged has none."""
    if tried["loss"].isna().all():
        raise InputError(
            "Training diverged at every rate. Lower `subspaces.train_layers.learning_rates`, or "
            "set the model's `dtype` to bfloat16 or float32."
        )
    return int(tried["loss"].idxmin())
