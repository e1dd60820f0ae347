"""A checkpoint's tokenizer and chat template as a `Vocabulary`. It needs none of the weights."""

import re
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers import AutoConfig, AutoTokenizer

from answerlens.errors import InputError
from answerlens.hub.layout import has_tokenizer
from answerlens.io.files import read_json
from answerlens.io.vocabulary import QUESTION_FRAME, SLOT, Vocabulary

SOME_TEXT = "The capital city of France is Paris"

# Templates' switches. With thinking on, a model would spend its few tokens before the answer.
NO_THINKING = {"enable_thinking": False, "thinking": False, "thinking_budget": 0}
NO_EFFORT = ("no_think", "none", "minimal")  # for `reasoning_effort`, if the template knows one
OPEN_THOUGHTS = re.compile(r"<(?P<tag>(\w+:)?(think|thinking|thought|reasoning))>(?P<space>\s*)\Z")


def load_vocabulary(
    folder: str | Path,
    add_bos: bool = False,
    chat: bool | None = False,
    adapter: Path | None = None,
) -> Vocabulary:
    """That of the model in `folder`, or of its `adapter` if that has a tokenizer of its own.
    With None for `chat`, a model that has no chat template gets `QUESTION_FRAME` for one."""
    own = adapter if adapter and has_tokenizer(adapter) else Path(folder)
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(own, config=config, trust_remote_code=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"Its tokenizer does not load: {error}") from None
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError("Its tokenizer has no form in the tokenizers library, which is needed.")
    if not tokenizer(SOME_TEXT, add_special_tokens=False)["input_ids"]:
        raise InputError("Its folder has no tokenizer files.")
    if not tokenizer.chat_template and (own / "chat_template.json").is_file():  # a processor's
        tokenizer.chat_template = read_json(own / "chat_template.json").get("chat_template")
    plain = chat is None and not tokenizer.chat_template
    chat = chat is not False and not plain
    prefix, around = [], _frame(tokenizer) if chat else None
    start = tokenizer(around[0] if around else SOME_TEXT, add_special_tokens=not chat)["input_ids"]
    if add_bos and start[:1] != [tokenizer.bos_token_id]:
        if tokenizer.bos_token_id is None:
            raise InputError("`add_bos` is set, but its tokenizer has no BOS token.")
        prefix = [tokenizer.bos_token_id]
    named = getattr(config.get_text_config(), "eos_token_id", None)
    ends = sorted(
        {tokenizer.eos_token_id, *(named if isinstance(named, list) else [named])} - {None}
    )
    if around:  # a chat model may end its turn with a token of its own, as Gemma does
        ends = sorted({*ends, *_turn_ends(tokenizer)})
    if plain:  # any frame is taken to bring its own special tokens
        around, prefix = QUESTION_FRAME, prefix or start[: start[0] == tokenizer.bos_token_id]
    return Vocabulary(tokenizer.backend_tokenizer.to_str(), prefix, ends, around)


def _frame(tokenizer: Any) -> list[str]:
    """The text before a user's message, and that from its end to where the answer itself starts."""
    before, after = _render(tokenizer, "user")
    # A finished turn shows what leads from there to an answer without thoughts: an empty block of
    # them, or the name of the final channel.
    finished = _render(tokenizer, "user", "assistant")[1]
    if finished.startswith(after) and finished.removeprefix(after).strip():
        after = finished
    if opened := OPEN_THOUGHTS.search(after):  # the template has no switch
        after += f"{opened['space']}</{opened['tag']}>{2 * opened['space']}"
    return [before, after]


def _render(tokenizer: Any, *roles: str) -> list[str]:
    """The chat template's own text around each message, with its thinking mode off."""
    if not tokenizer.chat_template:
        raise InputError("A chat template is asked for, but its tokenizer has none.")
    quoted = re.findall(r"""["'](\w+)["']""", tokenizer.get_chat_template())
    effort = next((word for word in NO_EFFORT if word in quoted), "low")
    failure = "does not show each message once"
    # Those of vision-language models may take only a list of parts.
    for content in (SLOT, [{"type": "text", "text": SLOT}]):
        try:
            text = tokenizer.apply_chat_template(
                [{"role": role, "content": content} for role in roles],
                tokenize=False,
                add_generation_prompt=roles[-1] == "user",
                strftime_now=date(2025, 1, 1).strftime,  # or the results would change with the day
                reasoning_effort=effort,
                **NO_THINKING,
            )
        except (TemplateError, TypeError) as error:
            failure = f"fails: {error}"
            continue
        if text.count(SLOT) == len(roles) and repr(SLOT) not in text:
            return text.split(SLOT)
    raise InputError(f"Its chat template {failure}.")


def _turn_ends(tokenizer: Any) -> list[int]:
    after = _render(tokenizer, "user", "assistant")[-1].strip()
    first = tokenizer(after, add_special_tokens=False)["input_ids"][:1]
    return [token for token in first if token in tokenizer.added_tokens_decoder]
