"""A model's final norm and unembedding: the logit lens, without the rest of the model."""

import json
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from answerlens.engine.batches import explaining_memory
from answerlens.engine.network import Network, capped
from answerlens.engine.products import packed, product
from answerlens.engine.proof import TOLERANCE, relative_error
from answerlens.errors import InputError
from answerlens.io.files import writing

FORMAT_VERSION = 1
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

    @classmethod
    @explaining_memory("for the head")
    def of(cls, network: Network) -> Head:
        """Families store a norm's gain in different ways, so it is read off what the norm does."""
        unembedding = network.unembed.weight.detach().float()
        norm, ones = deepcopy(network.final_norm).float(), torch.ones_like(unembedding[0])
        signs = 1 - 2 * (torch.arange(len(ones), device=ones.device) % 2)
        shift, flat, alternating = norm(torch.stack([0 * ones, ones, 2.0**20 * signs])).detach()
        epsilon = getattr(norm, "eps", None) or norm.variance_epsilon
        gain, layers = (alternating - shift) * signs, len(network.blocks)
        centres = bool((flat - shift).norm() < 1e-3 * gain.norm())
        head = cls(gain, shift.clone(), unembedding, epsilon, centres, network.logit_cap, layers)
        probe = torch.arange(len(ones), device=ones.device)[None].float().sin() + 0.5
        error = relative_error(head.normalize(probe), norm(probe).detach())
        if not error <= TOLERANCE or getattr(network.unembed, "bias", None) is not None:
            raise InputError(
                "No lens can read this model: it does not end in a layer norm or an RMS norm "
                "and an unembedding without a bias."
            )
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
        return capped(product(self.normalize(x), self.unembedding), self.cap)

    def save(self, path: str | Path) -> None:
        tensors = {"gain": self.gain, "shift": self.shift, "unembedding": self.unembedding}
        notes = {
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
                {"format_version": str(FORMAT_VERSION), "head": json.dumps(notes)},
            )
            partial.chmod(usual)

    @classmethod
    @explaining_memory("for the head")
    def load(cls, path: str | Path, device: str = "cpu") -> Head:
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata()
                if (found := notes["format_version"]) != str(FORMAT_VERSION):
                    raise InputError(
                        f"{path}: the head has format {found}, and this answerlens reads format "
                        f"{FORMAT_VERSION}. Upgrade answerlens, or delete the file and run again."
                    )
                tensors = [file.get_tensor(name) for name in ("gain", "shift", "unembedding")]
                return cls(*(part.to(device) for part in tensors), **json.loads(notes["head"]))
        except OSError, SafetensorError, KeyError, TypeError, ValueError:
            raise InputError(
                f"{path}: the head is damaged. Delete it, and run the workflow again."
            ) from None
