"""Which files make up a model or a PEFT adapter, and whether a folder has them all."""

import json
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from answerlens.io.files import read_text

# Each format's weights and the index of their shards, the preferred format first.
FORMATS = {
    "*.safetensors": "model.safetensors.index.json",
    "pytorch_model*.bin": "pytorch_model.bin.index.json",
}
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_FORMATS = ("adapter_model.safetensors", "adapter_model.bin")
VOCABULARIES = ("tokenizer.json", "*.model", "*.tiktoken", "vocab.*")
SMALL_FILES = ("*config.json", "*token*.json", "merges.txt", "chat_template.*", *VOCABULARIES)

GGUF = (
    "GGUF is llama.cpp's format, which answerlens does not load. Name the model that it was made "
    "from, and set `quantize` if that is too large."
)


def names_in(folder: Path) -> list[str]:
    return [path.name for path in folder.glob("*") if path.is_file()]


def matching(names: Collection[str], *patterns: str) -> list[str]:
    return sorted(name for name in names if any(fnmatchcase(name, each) for each in patterns))


def needed_files(names: Collection[str]) -> list[str]:
    """Those that loading reads, without a README or a trainer's state. The weights come last."""
    return matching(names, *SMALL_FILES) + weight_files(names)


def weight_files(names: Collection[str]) -> list[str]:
    """The weights in the best format on offer, with the index of their shards if there is one."""
    if ADAPTER_CONFIG in names:
        return [name for name in ADAPTER_FORMATS if name in names][:1]
    # Mistral's repositories hold a second copy, consolidated*.safetensors, for their own loader.
    names = [name for name in names if not name.startswith("consolidated")]
    for pattern, index in FORMATS.items():
        if matching(names, pattern):
            return matching(names, pattern, index)
    return []


def has_tokenizer(folder: Path) -> bool:
    return bool(matching(names_in(folder), *VOCABULARIES))


def fault_of_names(names: Collection[str]) -> str | None:
    """Why files of these names are no model or adapter, as the end of "The folder ..."."""
    if not weight_files(names) and matching(names, "*.gguf"):
        return f"holds only GGUF files. {GGUF}"
    if ADAPTER_CONFIG not in names and "config.json" not in names:
        return _lacks("config.json")
    if not weight_files(names):
        formats = ADAPTER_FORMATS if ADAPTER_CONFIG in names else FORMATS
        return _lacks(f"weights ({' or '.join(formats)})")
    if ADAPTER_CONFIG in names and matching(names, "model*.safetensors", "pytorch_model*.bin"):
        return (
            "holds both a whole model and an adapter, which may be merged into it already. "
            "Name a copy without the `adapter_*` files, or one without the model's weights."
        )
    return None


def fault_of_folder(folder: Path) -> str | None:
    """As `fault_of_names`, and also finds a missing shard."""
    names = names_in(folder)
    if fault := fault_of_names(names):
        return fault
    weights = weight_files(names)
    for index in matching(weights, "*.index.json"):
        try:
            shards = set(json.loads(read_text(folder / index))["weight_map"].values())
        except ValueError, KeyError, TypeError:
            return _lacks(f"a readable {index}")
        absent = [shard for shard in shards if not (folder / shard).is_file()]
        return _lacks(min(absent)) if absent else None
    return _lacks("the index of its shards") if matching(weights, "*-of-0*") else None


def _lacks(what: str) -> str:
    return f"lacks {what}. Name a model or an adapter as `save_pretrained` wrote it."
