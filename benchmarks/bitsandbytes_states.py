"""How far a bitsandbytes model's states are from plain transformers', and those from each other.

python benchmarks/bitsandbytes_states.py HuggingFaceTB/SmolLM2-135M-Instruct
"""

import sys

import numpy as np
import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

import inputs
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.hub.models import fetch_model
from harness import row

QUERIES = 16
LATER = " Lima, a city of ten million people on the Pacific coast. Why was it founded?"


@torch.no_grad()
def plain_states(source: str, bits: str | None, texts: list[list[int]], later: list[int]) -> list:
    """[text, layer, d] at each text's last token: alone, and when `later` tokens follow."""
    config = bits and BitsAndBytesConfig(**{f"load_in_{bits}": True}, bnb_4bit_quant_type="nf4")
    model = AutoModelForCausalLM.from_pretrained(
        source, dtype=torch.float32, device_map="cpu", quantization_config=config
    )

    def states(text: list[int], more: list[int]) -> torch.Tensor:
        layers = model(torch.tensor([text + more]), output_hidden_states=True).hidden_states
        return torch.stack(layers[1:-1])[:, 0, len(text) - 1]

    return [np.stack([states(text, more) for text in texts]) for more in ([], later)]


def distance(ours: np.ndarray, theirs: np.ndarray) -> str:
    errors = np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)
    return f"{errors.mean():.1%} ({errors.max():.1%})"


if __name__ == "__main__":
    source = sys.argv[1]
    row("", "Ours from theirs", "Theirs, when a text goes on", "Ours; theirs from unquantized")
    for bits in ("4bit", "8bit"):
        model = load_model(fetch_model(source), quantize=bits, device="cpu")
        *texts, later = model.vocabulary.encode([*inputs.queries(None, QUERIES), LATER])
        [batch] = last_token_states(model.network, texts)
        ours = batch.residual[batch.row.argsort(), 2:-1:2]
        (theirs, continued), (whole, _) = (
            plain_states(source, each, texts, later) for each in (bits, None)
        )
        from_whole = f"{distance(ours, whole)}; {distance(theirs, whole)}"
        row(bits, distance(ours, theirs), distance(continued, theirs), from_whole)
