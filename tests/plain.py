"""The plain, slow ways: transformers itself, one text at a time, with nothing of the engine."""

from contextlib import contextmanager

import numpy as np
import torch
from transformers import AutoModelForCausalLM, GenerationConfig, __version__

# For each family: its blocks, then a block's attention module and the last part of its MLP.
LLAMA = ("model.layers", "self_attn", "mlp")
NORMED_AFTER = ("model.layers", "post_attention_layernorm", "post_feedforward_layernorm")
PARTS = {
    **dict.fromkeys(["gemma2", "gemma3_text", "olmo2"], NORMED_AFTER),
    "opt": ("model.decoder.layers", "self_attn", "fc2"),
    "gpt_neox": ("gpt_neox.layers", "attention", "mlp"),
    "gpt_neo": ("transformer.h", "attn", "mlp"),
    "gpt2": ("transformer.h", "attn", "mlp"),
}


def load(folder, dtype="float32"):
    argument = "torch_dtype" if __version__.startswith("4.") else "dtype"
    model = AutoModelForCausalLM.from_pretrained(folder, **{argument: getattr(torch, dtype)})
    return model.eval().requires_grad_(False)


def modules(model):
    """[layer][0 for attention, 1 for the MLP]."""
    blocks, *names = PARTS.get(model.config.model_type, LLAMA)
    return [[getattr(block, name) for name in names] for block in model.get_submodule(blocks)]


@contextmanager
def hooked(hooks):
    """Calls each function with its module's output as [tokens, d], which it may change."""

    def adapt(function):
        def hook(module, inputs, output):
            tensor = output[0] if isinstance(output, tuple) else output
            function(tensor.view(-1, tensor.shape[-1]))

        return hook

    handles = [module.register_forward_hook(adapt(function)) for module, function in hooks]
    yield
    for handle in handles:
        handle.remove()


def states(model, tokens):
    """The last token's residual stream [2L+1, d], its output [d], and its logits."""
    added = []
    every = [module for layer in modules(model) for module in layer]
    with hooked([(module, lambda output: added.append(output[-1].clone())) for module in every]):
        result = model(torch.tensor([tokens]), output_hidden_states=True)
    hidden = [layer[0, -1] for layer in result.hidden_states]
    points = []
    for layer, entering in enumerate(hidden[:-1]):
        points += [entering, entering + added[2 * layer]]
    points.append(points[-1] + added[-1])
    parts = (torch.stack(points), hidden[-1], result.logits[0, -1])
    return tuple(part.to(torch.promote_types(part.dtype, torch.float32)).numpy() for part in parts)


def generate(model, tokens, steps, ends):
    model.generation_config = GenerationConfig()
    ids = torch.tensor([tokens])
    result = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=steps,
        do_sample=False,
        eos_token_id=list(ends),
        pad_token_id=0,
    )
    return result[0, len(tokens) :].tolist()


def next_probabilities(model, tokens, zero=None):
    """`zero` is a (module, layer, position) to ablate, all from 0."""
    hooks = []
    if zero:
        module, layer, position = zero
        hooks = [(modules(model)[layer][module], lambda output: output[position].zero_())]
    with hooked(hooks):
        return model(torch.tensor([tokens])).logits[0, -1].softmax(-1).numpy()


def relative_error(ours, theirs):
    """The largest, over all vectors along the last axis."""
    return (np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)).max()
