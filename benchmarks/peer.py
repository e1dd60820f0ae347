"""The same work in nnsight, as a careful user would do it: batched, sorted by length, with logits
only at the last position."""

from functools import partial

import nnsight
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from answerlens.engine.network import Network, first_tensor
from answerlens.engine.products import packed, product
from answerlens.engine.shortcuts import pack_weights, shorten_passes


class Peer:
    def __init__(self, folder: str, network: Network, faster: bool) -> None:
        """The `faster` one is the fastest that we can make: it has the engine's matrix products.
        `network` tells which of the model's parts to trace."""
        device = str(network.device)
        module = AutoModelForCausalLM.from_pretrained(folder, dtype=network.dtype).to(device)
        if faster:
            shorten_passes(module.requires_grad_(False))
            pack_weights(module.base_model.modules())
            unembed = module.get_output_embeddings()
            unembed.forward = partial(product, weight=packed(unembed.weight))
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model = nnsight.TransformersModel(module, task="text-generation", tokenizer=tokenizer)
        model._module.generation_config = GenerationConfig()  # no end token: equal work
        self.model, self.device = model, device
        names = {part: name for name, part in network.model.named_modules()}
        self.layers, self.attention, self.mlps = (
            [model.get(names[getattr(block, part)]) for block in network.blocks]
            for part in ("module", "attention", "mlp")
        )
        self.norm = [
            part for part in module.base_model.children() if "Norm" in type(part).__name__
        ][-1]

    def _points(self) -> list[torch.Tensor]:
        points = [self.layers[0].input[:, -1].clone()]
        for layer, attention in zip(self.layers, self.attention, strict=True):
            points.append(points[-1] + first_tensor(attention.output)[:, -1])
            points.append(first_tensor(layer.output)[:, -1].clone())
        return points

    @torch.no_grad()
    def curves(self, states: torch.Tensor, tokens: torch.Tensor, batch: int) -> np.ndarray:
        """The logit lens's probability, rank, entropy and top probability: [4, states, points]."""
        found, unembed = [], self.model._module.get_output_embeddings()
        for part, token in zip(states.split(batch), tokens.split(batch), strict=True):
            logs = unembed(self.norm(part.to(unembed.weight))).float().log_softmax(-1)
            own = logs[torch.arange(len(part)), :, token]
            rank, entropy = (logs > own[..., None]).sum(-1) + 1, -logs.exp().mul_(logs).sum(-1)
            found.append(torch.stack([own.exp(), rank, entropy, logs.amax(-1).exp()]))
        return torch.cat(found, 1).cpu().numpy()

    def states(self, texts: list[list[int]], batch: int) -> np.ndarray:
        """[texts, 2L+1, d]."""
        model, found = self.model, {}
        for rows in _by_length(texts, batch):
            inputs = _padded([texts[row] for row in rows], self.device, positions=True)
            with torch.no_grad(), model.trace(**inputs, use_cache=False) as tracer:
                points = nnsight.save(self._points())
                tracer.stop()
            found.update(zip(rows, _on_host(torch.stack(points, 1)), strict=True))
        return np.stack([found[row] for row in range(len(texts))])

    def generate(
        self, texts: list[list[int]], steps: int, batch: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Tokens [texts, steps], and the first and last steps' states [texts, 2, 2L+1, d]. Every
        step's are captured, since which one matters is not known beforehand."""
        model, tokens, states = self.model, {}, {}
        greedy = GenerationConfig(do_sample=False, max_new_tokens=steps, pad_token_id=0)
        for rows in _by_length(texts, batch):
            inputs = _padded([texts[row] for row in rows], self.device, positions=False)
            with torch.no_grad(), model.generate(**inputs, generation_config=greedy) as tracer:
                every = nnsight.save([])
                for _ in tracer.iter[:steps]:
                    every.append(self._points())
                ids = tracer.result.save()
            kept = torch.stack([torch.stack(every[step], 1) for step in (0, -1)], 1)
            tokens.update(zip(rows, ids[:, -steps:].cpu().numpy(), strict=True))
            states.update(zip(rows, _on_host(kept), strict=True))
        order = range(len(texts))
        return np.stack([tokens[row] for row in order]), np.stack([states[row] for row in order])

    def ablate(self, text: list[int], target: int, batch: int) -> np.ndarray:
        """[modules, layers, positions], with one cell in each row of a batch."""
        model, layers = self.model, self.layers
        shape = (2, len(layers), len(text))
        # The last row, of a module that does not exist, is the clean pass.
        cells = torch.tensor([*np.ndindex(shape), (2, 0, 0)], device=self.device)
        found = []
        for part in cells.split(batch):
            module, depth, position = part.T
            ids = torch.tensor([text], device=self.device).expand(len(part), -1)
            with torch.no_grad(), model.trace(input_ids=ids, use_cache=False, logits_to_keep=1):
                for index in depth.unique().tolist():
                    rows = torch.nonzero((module == 0) & (depth == index))[:, 0]
                    first_tensor(self.attention[index].output)[rows, position[rows]] = 0
                    rows = torch.nonzero((module == 1) & (depth == index))[:, 0]
                    self.mlps[index].output[rows, position[rows]] = 0
                probability = model.output.logits[:, -1].float().softmax(-1)[:, target].save()
            found.append(probability)
        every = torch.cat(found).cpu().numpy()
        return every[-1] - every[:-1].reshape(shape)


def _on_host(states: torch.Tensor) -> np.ndarray:
    return (states.float() if states.dtype == torch.bfloat16 else states).cpu().numpy()


def _by_length(texts: list[list[int]], batch: int) -> list[list[int]]:
    order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    return [order[start : start + batch] for start in range(0, len(order), batch)]


def _padded(texts: list[list[int]], device: str, positions: bool) -> dict[str, torch.Tensor]:
    longest = max(map(len, texts))
    ids = torch.tensor([[0] * (longest - len(text)) + text for text in texts])
    mask = torch.tensor([[0] * (longest - len(text)) + [1] * len(text) for text in texts])
    inputs = {"input_ids": ids.to(device), "attention_mask": mask.to(device)}
    return (
        inputs | {"position_ids": (mask.cumsum(1) - 1).clamp_min(0).to(device)}
        if positions
        else inputs
    )
