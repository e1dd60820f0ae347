"""Continuing one prompt, and reading each layer through the lenses at each step."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from transformers.convert_slow_tokenizer import bytes_to_unicode

from answerlens.api.inspection.result import Inspection
from answerlens.engine.generation import generate
from answerlens.engine.kinds import fetch_loadable
from answerlens.engine.loading import Model, load_model
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError, naming
from answerlens.grading.literal import needs_space
from answerlens.io.vocabulary import Vocabulary
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens

if TYPE_CHECKING:
    from answerlens.api.runs import Run

TOP = 5
BYTE_OF = {mark: byte for byte, mark in bytes_to_unicode().items()}  # in byte-level tokens
TOKENS, CHAT_TOKENS = 4, 12  # a chat model tends to repeat the question first


def inspect(
    model: str | Path | Run,
    prompt: str,
    *,
    expect: str | None = None,
    chat: bool = False,
    tokens: int | None = None,
    quantize: str | None = None,
) -> Inspection:
    """What a model has in mind at each layer, for each token with which it continues `prompt`.

    `model` is a hub id, a folder, or a run, whose tuned lens is then used. `expect` is a text
    whose first token is followed. With `chat`, the prompt is a user's message. `tokens` is the
    most that are generated, and `quantize` is `4bit` or `8bit`.
    """
    for name, text in {
        "prompt": prompt,
        "expected text": "-" if expect is None else expect,
    }.items():
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"The {name} is {'empty' if isinstance(text, str) else 'no string'}.")
        if any("\ud800" <= mark <= "\udfff" for mark in text):
            raise InputError(f"The {name} is not UTF-8 text.")
    if tokens is not None and not (isinstance(tokens, int) and tokens > 0):
        raise InputError("`tokens` must be a whole number, 1 or more.")
    if quantize not in (None, "4bit", "8bit"):
        raise InputError("`quantize` must be 4bit or 8bit.")
    if isinstance(model, str | Path) and not is_run(model):
        loaded = load_model(fetch_loadable(str(model), quantize), chat=chat, quantize=quantize)
        head, lens = Head.of(loaded.network), None
    elif quantize:
        raise InputError("A run's model is loaded as the run loaded it. Leave out `quantize`.")
    else:
        loaded, head, lens = _of_run(model, chat)
    steps = tokens or (CHAT_TOKENS if loaded.vocabulary.chat else TOKENS)
    return _read(loaded, head, lens, prompt, expect and expect.strip(), steps)


def is_run(source: str | Path) -> bool:
    folder = Path(source).expanduser()
    return (folder / "settings.json").is_file() and not (folder / "config.json").exists()


def _of_run(source: str | Path | Run, chat: bool) -> tuple[Model, Head, TunedLens | None]:
    from answerlens.api.runs import Run, open_run

    live = (source if isinstance(source, Run) else open_run(source)).live_model()
    model, checkpoint = live.model, live.checkpoint
    if chat and not model.vocabulary.chat:
        with naming(f"Model {checkpoint.source}"):
            vocabulary = load_vocabulary(
                checkpoint.whole.folder, live.own.add_bos, chat, checkpoint.adapter_folder
            )
        model = replace(model, vocabulary=vocabulary)
    made = live.own.lens_folder and (live.folder / live.own.lens_folder / "params.pt").exists()
    return model, live.head, live.lens if made else None


@torch.no_grad()
def _read(
    model: Model, head: Head, lens: TunedLens | None, prompt: str, expect: str | None, steps: int
) -> Inspection:
    network, vocabulary = model.network, model.vocabulary
    [encoded] = vocabulary.encode([prompt])
    if len(encoded) + steps - 1 > network.context:
        raise InputError(
            f"The prompt has {len(encoded)} tokens and {steps} are to follow, but the model takes "
            f"{network.context}."
        )
    [batch] = generate(
        network, [encoded], steps, ends=vocabulary.ends, keep=lambda _, new: range(len(new))
    )
    assert batch.states is not None
    [generated], layers = batch.tokens, network.tensor(batch.states.residual[:, ::2]).float()
    seen = {"logit": layers}
    if lens:
        seen["tuned"] = torch.cat([lens.translate(layers[:, :-1]), layers[:, -1:]], dim=1)
    records = []
    for step, token in enumerate(generated):
        followed = {"": token}
        if expect:
            followed["expected_"] = _expected_token(vocabulary, prompt, generated[:step], expect)
        for name, states in seen.items():
            readings = _readings(head.logits(states[step]), followed, vocabulary)
            records += [{"step": step, "lens": name, **reading} for reading in readings]
    answer = vocabulary.continuation(generated)
    return Inspection(model.provenance["model"], prompt, answer, bool(vocabulary.chat), records)


def _expected_token(vocabulary: Vocabulary, prompt: str, before: list[int], expect: str) -> int:
    """The token with which `expect` would begin after the generated tokens `before`."""
    reply = vocabulary.continuation(before)
    text = reply if vocabulary.chat and reply else prompt + reply
    spaced = not text[-1].isspace() or bool(vocabulary.chat and not reply)
    return vocabulary.first_token(prompt, expect, spaced and needs_space(text, expect), reply)


def _readings(
    logits: Tensor, followed: dict[str, int], vocabulary: Vocabulary
) -> Iterator[dict[str, Any]]:
    """A record for each row of `logits`. `followed` holds tokens, by the prefix of their keys."""
    probabilities = logits.softmax(-1)
    top_tokens = logits.topk(TOP).indices  # as probabilities may all be 0 after the first
    best, tokens = probabilities.gather(1, top_tokens).tolist(), top_tokens.tolist()
    columns: dict[str, list[Any]] = {}
    for prefix, token in followed.items():
        columns[f"{prefix}token"] = [_text_of(token, vocabulary)] * len(logits)
        columns[f"{prefix}prob"] = probabilities[:, token].tolist()
        columns[f"{prefix}rank"] = ((logits > logits[:, token, None]).sum(-1) + 1).tolist()
    for layer in range(len(logits)):
        texts = [_text_of(token, vocabulary) for token in tokens[layer]]
        top = list(zip(texts, best[layer], strict=True))
        yield {"layer": layer, "top": top, **{key: each[layer] for key, each in columns.items()}}


def _text_of(token: int, vocabulary: Vocabulary) -> str:
    """An end token shows by its name, a spare row of the unembedding by its number, and a part
    of a character by its bytes."""
    text, name = vocabulary.continuation([token]), vocabulary.tokenizer.id_to_token(token) or ""
    if "\ufffd" in text and set(name) <= set(BYTE_OF):
        raw = (
            bytes.fromhex(name[3:5])
            if name.startswith("<0x")
            else bytes(map(BYTE_OF.__getitem__, name))
        )
        return raw.decode(errors="backslashreplace")
    return text or name or f"<{token}>"
