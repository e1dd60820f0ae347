"""A model's tokenizer, usable without torch."""

import json
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from answerlens.files import read_json, writing


class Vocabulary:
    def __init__(
        self,
        tokenizer_json: str,
        prefix: Sequence[int],
        ends: Sequence[int],
        chat: Sequence[str] | None = None,
    ) -> None:
        """`prefix` goes before the tokenizer's own special tokens; `ends` stop a generation; `chat`
        is the text before and after a user's message, which brings its own special tokens."""
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.prefix, self.ends = list(prefix), list(ends)
        self.chat = chat
        self._before, self._after = chat or ("", "")
        # A reply that begins a line has no space before it.
        self._space = "" if self._after[-1:].isspace() else " "
        self._anchor = self.tokenizer.encode("a", add_special_tokens=False).ids
        self._anchor_length = len(self.tokenizer.decode(self._anchor))

    def encode(self, texts: Sequence[str], answers: Sequence[str] | None = None) -> list[list[int]]:
        """Where each text ends in its answer, a chat template makes that the model's reply."""
        if self.chat and answers:
            texts = [
                self._framed(text.removesuffix(answer).rstrip()) + self._space + answer
                for text, answer in zip(texts, answers, strict=True)
            ]
        else:
            texts = [self._framed(text) for text in texts]
        encoded = self.tokenizer.encode_batch_fast(texts, add_special_tokens=not self.chat)
        return [self.prefix + text.ids for text in encoded]

    def _framed(self, text: str) -> str:
        return self._before + text + self._after

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The characters of `text` that each token covers; none of them for an added token."""
        encoded = self.tokenizer.encode(self._framed(text), add_special_tokens=not self.chat)
        shift = len(self._before)
        return [(0, 0)] * len(self.prefix) + [(a - shift, b - shift) for a, b in encoded.offsets]

    def continuation(self, tokens: Sequence[int]) -> str:
        """What `tokens` add to a text. Decoded alone, SentencePiece loses their first space."""
        ids = self._anchor + [token for token in tokens if token not in self.ends]
        text = self.tokenizer.decode(ids, skip_special_tokens=False)[self._anchor_length :]
        return text.replace("\0", "\ufffd")  # a NUL ends the field for most table readers

    def step_at(self, tokens: Sequence[int], offset: int) -> int:
        """The index of the token with which the continuation's character `offset` begins."""
        before = self.continuation(tokens)[:offset]
        for step in range(len(tokens)):
            text = self.continuation(tokens[: step + 1])
            # Half of a character decodes to one mark for each byte, so length alone would mislead.
            if len(text) > offset and text.startswith(before):
                return step
        return len(tokens) - 1

    def first_token(self, prompt: str, name: str, spaced: bool = True) -> int:
        """The first token that a space and `name` add to `prompt`, passing over a bare space."""
        start = self._framed(prompt) + self._space * spaced
        text = self.tokenizer.encode(start + name, add_special_tokens=False)
        pieces = zip(text.ids, text.offsets, strict=True)
        return next(token for token, (_, end) in pieces if end > len(start))

    def save(self, path: str | Path) -> None:
        parts = {
            "tokenizer_json": self.tokenizer.to_str(),
            "prefix": self.prefix,
            "ends": self.ends,
            "chat": self.chat,
        }
        with writing(path) as partial:
            partial.write_text(json.dumps(parts), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Vocabulary:
        return cls(**read_json(path))
