"""What a PEFT adapter's configuration says: its base, and whether it can be studied."""

from typing import Any

from answerlens.errors import InputError

VIRTUAL_TOKENS = "it adds virtual tokens to each text, so the states would not be the text's own"
REFUSED_METHODS = {
    **dict.fromkeys(
        [
            "ADAPTION_PROMPT",
            "CARTRIDGE",
            "CPT",
            "MULTITASK_PROMPT_TUNING",
            "PREFIX_TUNING",
            "PROMPT_TUNING",
            "P_TUNING",
        ],
        VIRTUAL_TOKENS,
    ),
    "POLY": "it needs a task's number with each text",
    "XLORA": "it runs the model twice to choose among other adapters",
}


def base_of(adapter: Any) -> tuple[str, str | None]:
    """The source and revision of the base in the content of an adapter_config.json. Raises
    InputError for an adapter that is more than a change to a causal language model's layers."""
    base = adapter.get("base_model_name_or_path") if isinstance(adapter, dict) else None
    if not base or not isinstance(base, str):
        raise InputError("its adapter_config.json names no `base_model_name_or_path`. Add it.")
    method, task = str(adapter.get("peft_type")), adapter.get("task_type")
    reason = REFUSED_METHODS.get(method)
    if task not in (None, "CAUSAL_LM"):
        reason = f"it was trained for {task}, and not to continue text"
    if adapter.get("alora_invocation_tokens"):
        reason = "it acts only after its invocation tokens, which a shared prefix cannot know of"
    if reason:
        raise InputError(f"this {method} adapter is refused: {reason}.")
    return base, adapter.get("revision")
