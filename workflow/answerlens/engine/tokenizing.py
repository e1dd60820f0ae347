"""A checkpoint's tokenizer and chat template as a `Vocabulary`. It needs none of the weights."""

from datetime import date
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from answerlens.errors import InputError
from answerlens.io.vocabulary import SLOT, Vocabulary

SOME_TEXT = "The capital city of France is Paris"


def load_vocabulary(folder: str | Path, add_bos: bool = False, chat: bool = False) -> Vocabulary:
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False).get_text_config()
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"Its tokenizer does not load: {error}") from None
    if not tokenizer(SOME_TEXT, add_special_tokens=False)["input_ids"]:
        raise InputError("Its folder has no tokenizer files.")
    prefix, around = [], _render(tokenizer, "user") if chat else None
    start = tokenizer(around[0] if around else SOME_TEXT, add_special_tokens=not chat)["input_ids"]
    if add_bos and start[:1] != [tokenizer.bos_token_id]:
        if tokenizer.bos_token_id is None:
            raise InputError("`add_bos` is set, but its tokenizer has no BOS token.")
        prefix = [tokenizer.bos_token_id]
    ends = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
    ends = sorted({tokenizer.eos_token_id, *ends} - {None})
    if around:  # a chat model may end its turn with a token of its own, as Gemma does
        ends = sorted({*ends, *_turn_ends(tokenizer)})
    return Vocabulary(tokenizer.backend_tokenizer.to_str(), prefix, ends, around)


def _render(tokenizer: Any, *roles: str) -> list[str]:
    """The chat template's own text around each message."""
    if not tokenizer.chat_template:
        raise InputError("`chat_template` is set, but its tokenizer has none.")
    text = tokenizer.apply_chat_template(
        [{"role": role, "content": SLOT} for role in roles],
        tokenize=False,
        add_generation_prompt=roles[-1] == "user",
        enable_thinking=False,  # or Qwen 3 would spend its ten tokens on thinking
        strftime_now=date(2025, 1, 1).strftime,  # or the results would change with the day
    )
    if text.count(SLOT) != len(roles):
        raise InputError("Its chat template does not show each message once.")
    return text.split(SLOT)


def _turn_ends(tokenizer: Any) -> list[int]:
    after = _render(tokenizer, "user", "assistant")[-1].strip()
    first = tokenizer(after, add_special_tokens=False)["input_ids"][:1]
    return [token for token in first if token in tokenizer.added_tokens_decoder]
