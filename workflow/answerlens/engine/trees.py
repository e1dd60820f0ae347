"""Texts as a tree of tokens, in which a prefix that several share appears once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Tokens = Sequence[int]


def shared_length(first: Tokens, second: Tokens) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered from 0. Those below `known` were computed before, and are only read."""

    paths: np.ndarray  # [texts, longest]: each text's nodes, then -1
    lengths: np.ndarray  # [texts]
    known: int
    text: np.ndarray  # [new nodes]: a text that passes through the node
    position: np.ndarray  # [new nodes]

    @classmethod
    def grow(cls, stems: Sequence[np.ndarray | int], lengths: Sequence[int], known: int) -> Tree:
        """Each text starts with a stem, and has new nodes from there to its length. A stem is an
        array of known nodes, or the number of nodes shared with the text before."""
        paths = np.full((len(lengths), max(lengths)), -1)
        starts, count = [], known
        for text, (stem, length) in enumerate(zip(stems, lengths, strict=True)):
            nodes = paths[text - 1, :stem] if isinstance(stem, int) else stem
            new = length - len(nodes)
            paths[text, : len(nodes)] = nodes
            paths[text, len(nodes) : length] = np.arange(count, count + new)
            starts.append(len(nodes))
            count += new
        text_of = np.repeat(np.arange(len(lengths)), np.subtract(lengths, starts))
        positions = np.concatenate([np.arange(*span) for span in zip(starts, lengths, strict=True)])
        return cls(paths, np.array(lengths), known, text_of, positions)

    @classmethod
    def padded(cls, lengths: Sequence[int]) -> Tree:
        """Texts that share nothing, each padded at its end to the longest."""
        text, position = np.indices((len(lengths), max(lengths)))
        paths = np.arange(text.size).reshape(text.shape)
        return cls(paths, np.array(lengths), 0, text.ravel(), position.ravel())

    def tokens(self, texts: Sequence[Tokens]) -> list[int]:
        """Of the new nodes. Padding repeats a text's last token."""
        positions = np.minimum(self.position, self.lengths[self.text] - 1)
        places = zip(self.text.tolist(), positions.tolist(), strict=True)
        return [texts[text][position] for text, position in places]

    @property
    def ends(self) -> np.ndarray:
        """Each text's last node, counted among the new ones."""
        return self.paths[np.arange(len(self.paths)), self.lengths - 1] - self.known

    def extended(self, texts: np.ndarray) -> Tree:
        """Some of the texts, each with one new node. All present nodes become known."""
        known, each = self.known + len(self.text), np.arange(len(texts))
        paths = np.pad(self.paths[texts], [(0, 0), (0, 1)], constant_values=-1)
        paths[each, self.lengths[texts]] = known + each
        return Tree(paths, self.lengths[texts] + 1, known, each, self.lengths[texts])
