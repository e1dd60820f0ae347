"""What a model needs, estimated from its config.json. docs/cluster.md explains the figures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from answerlens.config.settings import LensTraining
from answerlens.hub.models import Checkpoint
from answerlens.io.files import read_json


@dataclass(frozen=True)
class Size:
    layers: int
    width: int
    vocabulary: int
    precision: str = "float16"  # of the checkpoint

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Size:
        saved = config.get("dtype") or config.get("torch_dtype")
        config = config.get("text_config") or config
        layers = config.get("num_hidden_layers") or config.get("n_layer") or 0
        width = config.get("hidden_size") or config.get("n_embd") or 0
        return cls(layers, width, config.get("vocab_size", 0), saved or "float32")

    @property
    def parameters(self) -> int:
        return 12 * self.layers * self.width**2 + 2 * self.vocabulary * self.width

    def state_bytes(self, bytes_per_number: int) -> int:
        return (2 * self.layers + 2) * self.width * bytes_per_number


SEVEN_B = Size(layers=32, width=4096, vocabulary=32000)


def fetched_size(record: Path) -> Size:
    """The size of the model in a checkpoint record, or 7B until it is fetched, as in a dry run."""
    config = (
        Path(Checkpoint.load(record).whole.folder, "config.json") if record.exists() else record
    )
    return Size.of(read_json(config)) if config.exists() else SEVEN_B


def memory_mb(
    size: Size,
    device: str,
    dtype: str | None,
    whole_model: bool = True,
    training: LensTraining | None = None,
) -> int:
    """A model job's main memory, through which weights also pass on their way to a GPU."""
    precision = dtype or ("float32" if device == "cpu" else size.precision)
    weights = size.parameters * (4 if precision == "float32" else 2) * whole_model
    # The rest is in float32 at any precision: a head and a lens, each read and then copied.
    numbers = 2 * size.width * (size.vocabulary + size.layers * size.width)
    if training and device == "cpu":
        # Two sums and the slopes, or the slopes and Adam's two moments, make a third lens. A step
        # holds its states twice, and four sets of logits.
        step = 2 * (size.layers + 1) * size.width + 4 * size.vocabulary
        numbers += size.layers * size.width**2 + training.step_tokens * step
    return 4000 + math.ceil(1.25 * (weights + 4 * numbers) / 1e6)


def minutes(size: Size, at_seven_b: int) -> int:
    return max(15, math.ceil(at_seven_b * max(0.25, size.parameters / SEVEN_B.parameters)))
