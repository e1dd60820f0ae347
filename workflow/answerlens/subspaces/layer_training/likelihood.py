"""How likely a model finds the ends of texts, with gradients.

The engine computes none, so this runs transformers' own pass. Texts still form a tree, here under
one mask, and only the tokens whose successors are scored reach the unembedding.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel

from answerlens.engine.discovery import TOLERANCE
from answerlens.engine.forward import KERNELS
from answerlens.engine.proof import computing_in_float32
from answerlens.engine.trees import Tree, shared_length
from answerlens.io.progress import log

# New tokens that may join a pass's first group. The mask's cost grows with the square.
JOINING_TOKENS = {"cpu": 192, "other": 1024}


class Text(NamedTuple):
    tokens: list[int]
    start: int  # of the tokens that are scored; at least 1


@dataclass(frozen=True)
class Likelihood:
    model: Any
    shared: bool = False  # whether a prefix that several texts have is computed once

    @classmethod
    @torch.no_grad()
    def proven(cls, model: Any, texts: Sequence[Text]) -> Likelihood:
        """The fastest way that gives `texts` what the model's eager attention gives each alone.
        They should include the longest, as the tree's mask overrides a sliding window."""
        with computing_in_float32(model):
            expected = cls(model).of_tokens(texts)
            for kernel in ("sdpa", "eager")[not model._supports_sdpa :]:
                model.config._attn_implementation = kernel
                # ALiBi and recurrent blocks fail on such a mask, each in its own way.
                with suppress(RuntimeError, ValueError, TypeError, IndexError):
                    found = cls(model, shared=True).of_tokens(texts)
                    if torch.allclose(found, expected, TOLERANCE, TOLERANCE):
                        return cls(model, shared=True)
        log.info("This model cannot share prefixes, so each text is computed in full.")
        return cls(model)

    def __call__(self, texts: Sequence[Text]) -> Tensor:
        """Each text's mean log-probability over its scored tokens."""
        counts = [len(tokens) - start for tokens, start in texts]
        return torch.stack([own.mean() for own in self.of_tokens(texts).split(counts)])

    def of_tokens(self, texts: Sequence[Text]) -> Tensor:
        """The log-probabilities of all the texts' scored tokens in turn, from one pass."""
        order = sorted(range(len(texts)), key=lambda index: texts[index].tokens)
        inputs = [texts[index].tokens[:-1] for index in order]
        tree, tensor = self._tree(inputs), partial(torch.as_tensor, device=self.model.device)
        paths = zip(tree.paths[np.argsort(order)], texts, strict=True)
        before = np.concatenate([path[start - 1 : len(own) - 1] for path, (own, start) in paths])
        read, place = np.unique(before, return_inverse=True)

        def only_read(_: nn.Module, given: tuple[Tensor]) -> Tensor:
            return given[0].flatten(0, -2)[tensor(read)][None]

        tokens = tensor(tree.tokens(inputs))
        arguments = {"input_ids": tokens.view(1 if self.shared else len(texts), -1)}
        if self.shared:
            nodes = np.arange(len(tokens))
            sees = tensor(tree.paths[tree.text][:, tree.position] == nodes).tril_()
            if self.model.config._attn_implementation == "eager":  # it adds the mask to its scores
                sees = sees.float().log()
            arguments |= {
                "attention_mask": sees[None, None],
                "position_ids": tensor(tree.position)[None],
            }
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(only_read), sdpa_kernel(KERNELS):
            logits = self.model(**arguments, use_cache=False).logits.squeeze(0)
        scored = [token for own, start in texts for token in own[start:]]
        return logits.log_softmax(-1, dtype=torch.float32)[tensor(place), tensor(scored)]

    def passes(self, groups: Sequence[Sequence[Text]]) -> Iterator[slice]:
        """Runs of neighbouring groups that go well through the model together."""
        most = JOINING_TOKENS.get(self.model.device.type, JOINING_TOKENS["other"])
        start = joined = 0
        for index, (last, group) in enumerate(pairwise(groups), 1):
            inputs = sorted(text.tokens for text in group)
            joined += len(self._tree([last[0].tokens, *inputs]).text) - len(last[0].tokens)
            if joined > most:
                yield slice(start, index)
                start, joined = index, 0
        yield slice(start, len(groups))

    def _tree(self, inputs: Sequence[list[int]]) -> Tree:
        lengths = list(map(len, inputs))
        if not self.shared:
            return Tree.padded(lengths)
        return Tree.grow([0, *(shared_length(*pair) for pair in pairwise(inputs))], lengths, 0)
