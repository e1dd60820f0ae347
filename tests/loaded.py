"""Checkpoints of each kind, and their states through the engine and through transformers."""

import json

import numpy as np
import torch

import plain
from answerlens.engine.bitsandbytes_layers import import_bitsandbytes
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.hub.models import fetch_model

TEXTS = [[5, 6, 7, 8, 9, 10, 11, 12, 13, 14], [5, 6, 7, 30, 31], [40, 41, 42]]


def load(source, **options):
    return load_model(fetch_model(str(source)), device="cpu", **options)


def change(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def states(model, texts=TEXTS):
    """[text, layer, d] at the last token, where the last layer has been through the final norm."""
    found = {}
    for batch in last_token_states(model.network, texts):
        layers = np.concatenate([batch.residual[:, :-1:2], batch.output[:, None]], axis=1)
        found |= zip(batch.row, layers.astype(np.float32), strict=True)
    return np.stack([found[row] for row in range(len(texts))])


@torch.no_grad()
def plain_states(model, texts=TEXTS):
    """The same from transformers' own `hidden_states`, one text at a time."""
    passes = (model(input_ids=torch.tensor([text]), output_hidden_states=True) for text in texts)
    return np.stack([torch.stack(each.hidden_states)[:, 0, -1].float() for each in passes])


def error(model, reference, texts=TEXTS):
    return plain.relative_error(states(model, texts), plain_states(reference, texts))


def import_peft():
    import_bitsandbytes()
    import peft

    return peft


def adapt(model, kind="LoraConfig", scale=0.05, **options):
    """With a random adapter that changes much."""
    peft = import_peft()
    torch.manual_seed(0)
    options = {"target_modules": "all-linear", "task_type": "CAUSAL_LM"} | options
    adapted = peft.get_peft_model(model, getattr(peft, kind)(**options))
    with torch.no_grad():
        for weight in adapted.parameters():
            if weight.requires_grad:
                weight += scale * torch.randn_like(weight)
    return adapted.eval()


def save_adapter(base, folder, **options):
    adapt(plain.load(base), **options).save_pretrained(folder)
    return folder
