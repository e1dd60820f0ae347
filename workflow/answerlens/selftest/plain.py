"""Each kind of work as plain transformers does it, in one batch."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import GenerationConfig

from answerlens.engine.discovery import discover
from answerlens.engine.forward import add_hooks, final_norm
from answerlens.engine.network import first_tensor
from answerlens.engine.proof import computing_in_float32
from answerlens.engine.trees import Tokens


class Plain:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        """`dtype` is that in which `model` computes."""
        self.model, self.dtype = model, dtype
        with computing_in_float32(model):  # only to find its modules
            self.parts, _ = discover(model, torch.arange(8, device=model.device).view(2, 4), dtype)
        add_hooks(self.parts)
        capped = getattr(model.config.get_text_config(), "attn_logit_softcapping", None)
        if model._supports_sdpa and model._supports_attention_backend and not capped:
            model.config._attn_implementation = "sdpa"
        model.generation_config = GenerationConfig()  # a checkpoint's own may not be greedy

    def states(self, texts: Sequence[Tokens]) -> np.ndarray:
        """At each text's last token, each block's input and then the output: [texts, L+1, d]."""
        longest = max(map(len, texts))
        padded = self.parts.tensor([[*text, *[0] * (longest - len(text))] for text in texts])
        hidden = self.model.base_model(padded, output_hidden_states=True, use_cache=False)
        each, last = np.arange(len(texts)), np.array([len(text) - 1 for text in texts])
        return _array(torch.stack([layer[each, last] for layer in hidden.hidden_states], dim=1))

    def generate(self, prompts: Sequence[Tokens], steps: int) -> list[list[int]]:
        longest = max(map(len, prompts))
        padded = self.parts.tensor([[*[-1] * (longest - len(text)), *text] for text in prompts])
        made = self.model.generate(
            padded.clamp_min(0),
            attention_mask=(padded >= 0).long(),
            max_new_tokens=steps,
            min_new_tokens=steps,
            pad_token_id=0,
            output_hidden_states=True,
            return_dict_in_generate=True,
        )
        return made.sequences[:, longest:].tolist()

    def ablation(self, text: Tokens, targets: Tokens) -> np.ndarray:
        """[targets, layers * modules * positions]. Each cell has a copy of the text."""
        modules = [
            part for block in self.parts.blocks for part in (block.attention, block.mlp) if part
        ]
        copies, positions = len(modules) * len(text) + 1, torch.arange(len(text))

        def zero(first: int, _: nn.Module, __: object, output: Tensor) -> None:
            first_tensor(output).view(copies, len(text), -1)[first + positions, positions] = 0

        with ExitStack() as hooks:
            for index, module in enumerate(modules):
                hooks.enter_context(module.register_forward_hook(partial(zero, index * len(text))))
            logits = self.model(self.parts.tensor([text] * copies), use_cache=False).logits[:, -1]
        chances = _array(logits.softmax(-1, dtype=torch.float32)[:, list(targets)])
        return (chances[-1] - chances[:-1]).T

    def lens(self, states: np.ndarray, tokens: Tokens) -> np.ndarray:
        """Each token's probability, and the entropy, under the logit lens: [2, n, points]."""
        normal = final_norm(self.parts, self.parts.tensor(states).to(self.dtype).flatten(0, 1))
        logs = self.parts.logits(normal).log_softmax(-1, dtype=torch.float32)
        logs = logs.unflatten(0, states.shape[:2])
        own = logs[list(range(len(tokens))), :, list(tokens)]
        return _array(torch.stack([own.exp(), -(logs.exp() * logs).sum(-1)]))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()
