"""A model's final norm and unembedding: the logit lens, without the rest of the model."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from answerlens.engine.batches import explaining_memory
from answerlens.engine.discovery import TOLERANCE
from answerlens.engine.forward import final_norm
from answerlens.engine.network import Network, capped
from answerlens.engine.products import packed, product
from answerlens.engine.proof import computing_in_float32, relative_error
from answerlens.errors import InputError
from answerlens.io.files import writing

FORMAT_VERSION = 1
NO_LENS = "No lens can read this model: its stream does not end in a plain norm and an unembedding."
SMALL = 2.0**-10  # a state's size at which a norm's epsilon shows
CPU_TILE = 512  # tokens of the vocabulary whose logits stay in the cache between their uses


@dataclass(frozen=True)
class Head:
    """All in float32, whatever the model computes in."""

    gain: Tensor  # [d]
    shift: Tensor  # [d]
    unembedding: Tensor  # [vocabulary, d]
    epsilon: float
    centres: bool  # a layer norm subtracts the mean, an RMS norm does not
    cap: float | None  # of logits
    layers: int  # of the model below it
    bias: Tensor | None = None  # [vocabulary]

    @classmethod
    @explaining_memory("for the head")
    def of(cls, network: Network) -> Head:
        """Families differ in how they store a norm, so it is read off what the model computes."""
        unembedding, bias = network.unembed.weight.detach().float(), network.unembed.bias
        ones, factor = unembedding.new_ones(network.width), network.logit_scale
        places = torch.arange(len(ones), device=ones.device)
        signs, probe = 1 - 2.0 * (places % 2), places.sin() + 0.5
        given = torch.stack([0 * ones, ones, 2.0**20 * signs, SMALL * signs, probe])
        with computing_in_float32(network.model, blocks=False):
            normed = final_norm(network, given)
            probed = network.logits(normed[-1])
        shift, flat, large, small, _ = normed * factor
        if len(shift) != network.width:
            raise InputError(NO_LENS)
        gain = (large - shift) * signs
        centres = bool((flat - shift).norm() < 1e-3 * gain.norm())
        shrunk = float((small - shift).norm() / gain.norm())
        epsilon = max(1e-12, float(f"{SMALL**2 * (shrunk**-2 - 1):.4g}"))
        head = cls(
            gain, shift.clone(), unembedding, epsilon, centres, network.logit_cap,
            len(network.blocks), None if bias is None else bias.detach().float() * factor,
        )  # fmt: skip
        if not relative_error(head.logits(probe), probed) <= TOLERANCE:
            raise InputError(NO_LENS)
        return head

    @cached_property
    def tiles(self) -> list[Tensor]:
        """The unembedding in parts, for `product`. On a CPU they are a second copy."""
        size = CPU_TILE if self.unembedding.is_cpu else 16384
        return [packed(tile) for tile in self.unembedding.split(size)]

    def centre(self, x: Tensor) -> Tensor:
        return x - x.mean(-1, keepdim=True) if self.centres else x

    def scale(self, x: Tensor) -> Tensor:
        """What the norm divides `x` by: [..., 1]."""
        return (self.centre(x).square().mean(-1, keepdim=True) + self.epsilon).sqrt()

    def normalize(self, x: Tensor) -> Tensor:
        return self.centre(x) / self.scale(x) * self.gain + self.shift

    def logits(self, x: Tensor) -> Tensor:
        """From states [..., d] that have not been through the final norm."""
        return capped(product(self.normalize(x), self.unembedding, self.bias), self.cap)

    def save(self, path: str | Path) -> None:
        tensors = {name: part for name, part in vars(self).items() if isinstance(part, Tensor)}
        notes = {
            "format_version": str(FORMAT_VERSION),
            "epsilon": self.epsilon,
            "centres": self.centres,
            "cap": self.cap,
            "layers": self.layers,
        }
        with writing(path) as partial:
            partial.touch()
            usual = partial.stat().st_mode  # safetensors would let only the owner read it
            save_file(
                {name: tensor.cpu().contiguous() for name, tensor in tensors.items()},
                partial,
                {"head": json.dumps(notes)},  # several keys would be written in any order
            )
            partial.chmod(usual)

    @classmethod
    @explaining_memory("for the head")
    def load(cls, path: str | Path, device: str = "cpu") -> Head:
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata()
                notes |= json.loads(notes.pop("head", "{}"))
                if (found := notes.pop("format_version")) != str(FORMAT_VERSION):
                    raise InputError(
                        f"{path}: the head has format {found}, and this answerlens reads format "
                        f"{FORMAT_VERSION}. Upgrade answerlens, or delete the file and run again."
                    )
                tensors = {name: file.get_tensor(name).to(device) for name in file.keys()}  # noqa: SIM118
                return cls(**tensors, **notes)
        except OSError, SafetensorError, KeyError, TypeError, ValueError:
            raise InputError(
                f"{path}: the head is damaged. Delete it, and run the workflow again."
            ) from None
