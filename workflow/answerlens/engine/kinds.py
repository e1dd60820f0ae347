"""Which kinds of model load, as their config.json shows before any weights are downloaded."""

from collections.abc import Mapping
from typing import Any

import transformers

from answerlens.engine.quantized import require_library
from answerlens.errors import InputError, naming
from answerlens.hub.models import Checkpoint, fetch_model

NEEDED = "answerlens needs a causal language model, which continues a text token by token."


def fetch_loadable(source: str, quantize: str | None = None) -> Checkpoint:
    """`fetch_model`, which downloads no weights that could not be loaded here."""

    def check(config: Mapping[str, Any]) -> None:
        with naming(f"Model {source}"):
            require_causal_model(config)
            require_library(config, quantize)

    return fetch_model(source, check=check)


def require_causal_model(config: Mapping[str, Any]) -> None:
    """Raises InputError unless this config.json is that of a causal language model, or of a
    vision-language model around one, for which the installed transformers has the code."""
    family, classes = config.get("model_type"), config.get("architectures") or []
    known = {name.casefold() for name in vars(transformers)["__all__"]}  # `dir` takes 0.3 s
    own = [name for name in classes if name.casefold() in known]
    if config.get("auto_map") and classes and not own:
        raise InputError(_remote_code(classes[0]))
    # PaliGemma's own pass hides this unless its processor marks the prompt.
    text = config.get("text_config") or {}
    if family == "paligemma" or (text or config).get("use_bidirectional_attention") in (
        True,
        "all",
    ):
        raise InputError(f"It reads its prompt in both directions, as an encoder does. {NEEDED}")
    # This settles most models, and the tables below take seconds to import.
    if any(name.endswith("ForCausalLM") for name in own) and not (
        config.get("auto_map") or "is_decoder" in config or config.get("is_encoder_decoder")
    ):
        return
    from transformers.models.auto import modeling_auto as tables

    if family not in tables.CONFIG_MAPPING_NAMES:
        raise InputError(_remote_code(family) if config.get("auto_map") else _unknown(family))
    # transformers lists the decoders of BART, and BERT with a causal mask, among its causal models.
    decodes = config.get("is_decoder") or config.get("causal")
    translates = family in tables.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES and not text
    if config.get("is_encoder_decoder", translates and not decodes) or text.get(
        "is_encoder_decoder"
    ):
        raise InputError(
            f"It is an encoder-decoder ({family}), with two streams of states. {NEEDED}"
        )
    if family in tables.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not decodes:
        raise InputError(f"It is an encoder ({family}), which generates no text. {NEEDED}")
    if not (
        family in tables.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        or family in tables.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    ):
        raise InputError(f"It is of the type '{family}', which continues no text. {NEEDED}")


def _remote_code(name: object) -> str:
    return (
        f"It needs remote code: transformers {transformers.__version__} has no '{name}', and "
        "answerlens runs no code that comes with a checkpoint. Look for a version of it that "
        "loads without `trust_remote_code`."
    )


def _unknown(family: object) -> str:
    if family is None:
        return "Its config.json has no `model_type`, so it is no transformers model."
    return f"transformers {transformers.__version__} knows no type '{family}'. A later one may."
