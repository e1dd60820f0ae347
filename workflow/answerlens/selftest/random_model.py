"""A Llama with random weights, for a self-test that has no network."""

from pathlib import Path

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from answerlens.hub.models import Checkpoint
from answerlens.selftest.trials import sample_facts


def save_random_llama(folder: Path, device: str) -> Checkpoint:
    """Larger on a GPU, which a CPU's size would leave idle."""
    layers, width = (4, 256) if device == "cpu" else (8, 1024)
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(map(" ".join, sample_facts()), 2000, show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    fast = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    fast.save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=len(fast),
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=3 * width,
        num_attention_heads=width // 64,
        num_key_value_heads=width // 128,
        initializer_range=width**-0.5,  # so that attention is neither flat nor all on one token
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return Checkpoint(f"a random Llama of {layers} layers and width {width}", "local", str(folder))
