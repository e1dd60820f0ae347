"""A model's tokenizer, usable without torch."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from tokenizers import AddedToken, Encoding, Tokenizer

from answerlens.errors import InputError
from answerlens.io.files import read_json, write_text

SLOT = "ANSWERLENSMESSAGE"  # stands for a message in a chat template
QUESTION_FRAME = ["Question: ", "\nAnswer:"]  # for a model that has no chat template
MATCHING = ("single_word", "lstrip", "rstrip", "normalized")  # where an added token is found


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
        # A reply that begins a line has no space before it.
        self._space = "" if chat and chat[1][-1:].isspace() else " "
        self._anchor = self.tokenizer.encode("a", add_special_tokens=False).ids
        self._anchor_length = len(self.tokenizer.decode(self._anchor))

    def encode(self, texts: Sequence[str], answers: Sequence[str] | None = None) -> list[list[int]]:
        """The texts' tokens. Where they end in `answers`, a chat template makes those replies."""
        encoder = self._encoder
        if self.chat and answers:
            texts = [
                encoder.frame(text.removesuffix(answer).rstrip()) + self._space + answer
                for text, answer in zip(texts, answers, strict=True)
            ]
        else:
            texts = list(map(encoder.frame, texts))
        encoded = encoder.tokenizer.encode_batch_fast(texts, add_special_tokens=not self.chat)
        return [self.prefix + encoder.ids(text) for text in encoded]

    @cached_property
    def _encoder(self) -> _TextEncoder:
        return _TextEncoder(self.tokenizer, self.ends, *self.chat or ("", ""))

    def holds_control_text(self, text: str) -> bool:
        """Whether the tokenizer, left to itself, would make a control token of some of `text`."""
        return self.tokenizer.encode(text).ids != self._encoder.tokenizer.encode(text).ids

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The characters of `text` that each token covers; none of them for an added token."""
        encoder = self._encoder
        encoded = encoder.tokenizer.encode(encoder.frame(text), add_special_tokens=not self.chat)
        shift = len(encoder.before)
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

    def first_token(self, prompt: str, name: str, spaced: bool = True, reply: str = "") -> int:
        """The first token that a space and `name` add to `prompt` and the start of a `reply` to it,
        passing over a bare space."""
        start = self._encoder.frame(prompt) + reply + (" " if reply else self._space) * spaced
        text = self._encoder.tokenizer.encode(start + name, add_special_tokens=False)
        pieces = zip(text.ids, text.offsets, strict=True)
        return next(token for token, (_, end) in pieces if end > len(start))

    def save(self, path: str | Path) -> None:
        parts = {
            "tokenizer_json": self.tokenizer.to_str(),
            "prefix": self.prefix,
            "ends": self.ends,
            "chat": self.chat,
        }
        write_text(path, json.dumps(parts))

    @classmethod
    def load(cls, path: str | Path) -> Vocabulary:
        try:
            return cls(**read_json(path))
        except Exception as error:  # tokenizers raises nothing narrower
            raise InputError(
                f"{path}: the vocabulary is damaged. Delete it, and run the workflow again."
            ) from error


class _TextEncoder:
    """A tokenizer that reads no control token from a text, except from the chat template's own.

    The template names its control tokens by random aliases, which no text holds. So the framed text
    is still encoded whole, and gets the tokens at the seams that the model was trained on.
    """

    def __init__(self, original: Tokenizer, ends: Sequence[int], before: str, after: str) -> None:
        added = original.get_added_tokens_decoder()
        framed = f"{before}{SLOT}{after}"
        template = original.encode(framed, add_special_tokens=False)
        # Not every checkpoint marks the tokens of its template as special.
        controls = {
            token: added[token]
            for token in added
            if added[token].special
            or (token in (*template.ids, *ends) and added[token].content.strip())
        }
        described = json.loads(original.to_str())
        for entry in described["added_tokens"]:
            entry["special"] = entry["id"] in controls
        self.tokenizer = Tokenizer.from_str(json.dumps(described))
        self.tokenizer.encode_special_tokens = True  # that is, as any other text
        self._originals: dict[int | None, int] = {}
        for token, (start, end) in reversed(list(zip(template.ids, template.offsets, strict=True))):
            if (control := controls.get(token)) and control.content in framed[start:end]:
                alias = f"<{token_hex(16)}>"
                flags = {name: getattr(control, name) for name in MATCHING}
                self.tokenizer.add_tokens([AddedToken(alias, **flags)])
                self._originals[self.tokenizer.token_to_id(alias)] = token
                framed = framed[:start] + framed[start:].replace(control.content, alias, 1)
        self.before, self.after = framed.split(SLOT)

    def frame(self, text: str) -> str:
        return self.before + text + self.after

    def ids(self, encoded: Encoding) -> list[int]:
        if not self._originals:
            return encoded.ids
        return [self._originals.get(token, token) for token in encoded.ids]
