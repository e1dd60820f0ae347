"""The tuned lens (Belrose et al., 2023), in the file format of the tuned-lens package."""

import hashlib
import json
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.batches import explaining_memory, is_out_of_memory
from answerlens.engine.products import product
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.io.files import read_json, writing
from answerlens.lens.head import Head

MALFORMED = (
    InputError,
    OSError,
    IndexError,
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    EOFError,
    pickle.UnpicklingError,
)


@dataclass(frozen=True)
class TunedLens:
    """Maps the input h of each block to h + Wh + b, which the head then reads."""

    weight: Sequence[Tensor]  # L of [d, d], apart as in the file, so that loading copies none
    bias: Tensor  # [L, d]

    def translate(self, states: Tensor) -> Tensor:
        """Of the blocks' inputs, [n, L, d]."""
        changes = map(product, states.unbind(1), self.weight, self.bias, strict=False)
        return states + torch.stack(list(changes), dim=1)

    def save(self, folder: str | Path, checkpoint: Checkpoint, head: Head) -> None:
        (layers, width), base = self.bias.shape, checkpoint.whole
        config = {
            "base_model_name_or_path": base.source,
            "base_model_revision": None if base.revision == "local" else base.revision,
            "d_model": width,
            "num_hidden_layers": layers,
            "bias": True,
            "unembed_hash": fingerprint(head),
            "lens_type": "linear_tuned_lens",
        }
        if checkpoint.base:
            config["adapter_sha256"] = checkpoint.adapter_sha256
        parameters = {
            f"{layer}.{name}": getattr(self, name)[layer].detach().cpu().clone()
            for layer in range(layers)
            for name in ("weight", "bias")
        }
        with writing(Path(folder, "params.pt")) as partial:
            torch.save(parameters, partial)
        with writing(Path(folder, "config.json")) as partial:
            partial.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")

    @classmethod
    @explaining_memory("for the lens")
    def load(cls, folder: str | Path, checkpoint: Checkpoint, head: Head) -> TunedLens:
        """Refuses a lens that was made for another model."""
        path = Path(folder, "config.json")
        try:
            config = read_json(path)
            layers, path = range(config["num_hidden_layers"]), Path(folder, "params.pt")
            saved = torch.load(path, map_location="cpu", weights_only=True)
            weight = [saved[f"{layer}.weight"] for layer in layers]
            [(width, _)] = {matrix.shape for matrix in weight}
            no_bias = torch.zeros(width)
            bias = torch.stack([saved.get(f"{layer}.bias", no_bias) for layer in layers])
            if not all(part.isfinite().all() for part in (*weight, bias)):
                raise ValueError
        except MALFORMED as error:
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"{path}: damaged, or not a tuned lens in the tuned-lens format. Replace it, or "
                "if the workflow made it, delete its folder and run the workflow again."
            ) from None
        if difference := _difference(config, bias.shape, checkpoint, head):
            raise InputError(
                f"The tuned lens in {folder} was made for {config.get('base_model_name_or_path')}, "
                f"not for {checkpoint.source}: {difference}. Name its own lens, or "
                "set `tuned_lens: train`."
            )
        return cls([matrix.to(head.unembedding) for matrix in weight], bias.to(head.unembedding))


def fingerprint(head: Head) -> str:
    """The format's `unembed_hash`: of the unembedding's corners, as NumPy prints them."""
    printed = np.array_str(head.unembedding.cpu().numpy(), precision=1)
    return hashlib.sha256(printed.encode()).hexdigest()


def _difference(config: dict, shape: torch.Size, checkpoint: Checkpoint, head: Head) -> str | None:
    if tuple(shape) != (expected := (head.layers, len(head.gain))):
        return f"its layers and width are {tuple(shape)}, and the model's are {expected}"
    if config.get("adapter_sha256") != checkpoint.adapter_sha256:
        return "the adapters differ"
    checkpoint, recorded = checkpoint.whole, config.get("unembed_hash")
    if recorded == fingerprint(head):
        return None
    # The hash can change with the precision, so a name on the hub outranks it. That of a folder
    # does not, nor one with several revisions, such as Pythia's training steps.
    revision = config.get("base_model_revision")
    if revision == checkpoint.revision:
        return None
    if recorded and (checkpoint.revision == "local" or checkpoint.chosen):
        return "the unembeddings differ"
    names = (str(config.get("base_model_name_or_path")), checkpoint.source)
    return None if len({Path(name).name.casefold() for name in names}) == 1 else "the names differ"
