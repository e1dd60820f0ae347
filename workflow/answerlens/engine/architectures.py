"""All that differs between model families. `proof.py` checks each description against the model's
own forward pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from torch import Tensor, nn

from answerlens.engine.network import Block, Network
from answerlens.errors import InputError

Projection = Callable[[Tensor], tuple[Tensor, ...]]


def describe(model: Any) -> Network:
    """The parts of a transformers causal language model."""
    return FAMILIES.get(model.config.model_type, _unlisted)(model)


def own_attention(model_type: str) -> str:
    """What transformers should use in the proof. Its fused attention cannot cap scores."""
    return "sdpa" if model_type in FAMILIES and model_type != "gemma2" else "eager"


def _network(model: Any, **parts: Any) -> Network:
    config = model.config.get_text_config()
    heads = config.num_attention_heads
    return Network(
        unembed=model.get_output_embeddings(),
        logit_cap=getattr(config, "final_logit_softcapping", None),
        heads=heads,
        key_heads=getattr(config, "num_key_value_heads", None) or heads,
        head_size=getattr(config, "head_dim", None) or config.hidden_size // heads,
        context=_context(config),
        dtype=model.get_output_embeddings().weight.dtype,
        **parts,
    )


def _context(config: Any) -> int:
    """The longest text. Past its original length LongRoPE rotates a token according to the length
    of the whole text, which a shared prefix does not have."""
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    if rope.get("rope_type") == "longrope":
        limit = getattr(config, "original_max_position_embeddings", None)
        return limit or rope.get("original_max_position_embeddings", config.max_position_embeddings)
    return config.max_position_embeddings


def _projection(norm: nn.Module, attention: Any) -> Projection:
    def normed(name: str, x: Tensor) -> Tensor:
        """Qwen 3 and Gemma 3 norm each head, and OLMo 2 all heads together."""
        x, after = getattr(attention, f"{name}_proj")(x), getattr(attention, f"{name}_norm", None)
        return x if after is None else after(x.view(len(x), -1, len(after.weight)))

    def project(x: Tensor) -> tuple[Tensor, ...]:
        x = norm(x)
        if not hasattr(attention, "qkv_proj"):
            return normed("q", x), normed("k", x), attention.v_proj(x)
        fused, size = attention.qkv_proj(x), attention.num_key_value_heads * attention.head_dim
        return fused.split([fused.shape[1] - 2 * size, size, size], dim=-1)

    return project


def _llama(model: Any, capped: bool = False) -> Network:
    """Llama, and the families that keep its names and move or add norms."""
    body, config = model.get_decoder(), model.config.get_text_config()
    kinds = getattr(config, "layer_types", None) or [None] * len(body.layers)
    slides = getattr(config, "use_sliding_window", True) and config.model_type != "llama"
    window = getattr(config, "sliding_window", None) if slides else None
    # Gemma 3 has one rotation for the layers that slide and another for the rest.
    by_kind = isinstance(getattr(body.rotary_emb, "rope_type", None), dict)
    rotary = {
        kind: partial(body.rotary_emb, layer_type=kind) if by_kind else body.rotary_emb
        for kind in kinds
    }

    def block(layer: Any, kind: str | None) -> Block:
        attention, nothing = layer.self_attn, nn.Identity()
        if hasattr(layer, "post_feedforward_layernorm"):
            out = [attention.o_proj, layer.post_attention_layernorm]
            before = getattr(layer, "pre_feedforward_layernorm", nothing)
            mlp = [before, layer.mlp, layer.post_feedforward_layernorm]
        else:
            out, mlp = [attention.o_proj], [layer.post_attention_layernorm, layer.mlp]
        return Block(
            _projection(getattr(layer, "input_layernorm", nothing), attention),
            nn.Sequential(*out),
            nn.Sequential(*mlp),
            (out[-1], mlp[-1]),
            rotary[kind],
            scale=getattr(attention, "scaling", None),
            cap=config.attn_logit_softcapping if capped else None,
            window=None if kind == "full_attention" else window,
        )

    return _network(
        model,
        embed=lambda tokens, _: body.embed_tokens(tokens),
        blocks=list(map(block, body.layers, kinds, strict=False)),
        final_norm=body.norm,
    )


def _unlisted(model: Any) -> Network:
    """Taken to be like Llama. The proof's short text cannot show how it treats a text longer than a
    window, a chunk or its original context, so its context ends there."""
    network, config = _llama(model), model.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    limits = [
        network.context,
        getattr(config, "attention_chunk_size", None),
        rope.get("original_max_position_embeddings"),
        *(block.window for block in network.blocks),
    ]
    return replace(network, context=min(filter(None, limits)))


def _opt(model: Any) -> Network:
    body = model.model.decoder
    if body.final_layer_norm is None or body.project_out is not None:
        raise InputError(
            "This OPT model norms after each block or projects its embeddings, as opt-350m does, "
            "so its modules do not add up to a residual stream. Use another size of OPT."
        )
    places = body.embed_positions
    return _network(
        model,
        embed=lambda tokens, at: body.embed_tokens(tokens) + places.weight[at + places.offset],
        blocks=[
            Block(
                _projection(layer.self_attn_layer_norm, layer.self_attn),
                layer.self_attn.out_proj,
                nn.Sequential(layer.final_layer_norm, layer.fc1, layer.activation_fn, layer.fc2),
                (layer.self_attn.out_proj, layer.fc2),
            )
            for layer in body.layers
        ],
        final_norm=body.final_layer_norm,
    )


def _gpt_neox(model: Any) -> Network:
    body, heads = model.gpt_neox, model.config.num_attention_heads

    def block(layer: Any) -> Block:
        fused = layer.attention.query_key_value  # laid out head by head
        return Block(
            lambda x: fused(layer.input_layernorm(x)).view(len(x), heads, -1).chunk(3, dim=-1),
            layer.attention.dense,
            nn.Sequential(layer.post_attention_layernorm, layer.mlp),
            (layer.attention.dense, layer.mlp),
            body.rotary_emb,
            parallel=layer.use_parallel_residual,
        )

    return _network(
        model,
        embed=lambda tokens, _: body.embed_in(tokens),
        blocks=[block(layer) for layer in body.layers],
        final_norm=body.final_layer_norm,
    )


def _gpt2(model: Any) -> Network:
    body, config = model.transformer, model.config

    def block(number: int, layer: Any) -> Block:
        scale = layer.attn.head_dim**-0.5 if config.scale_attn_weights else 1.0
        return Block(
            lambda x: layer.attn.c_attn(layer.ln_1(x)).chunk(3, dim=-1),
            layer.attn.c_proj,
            nn.Sequential(layer.ln_2, layer.mlp),
            (layer.attn.c_proj, layer.mlp),
            scale=scale / number if config.scale_attn_by_inverse_layer_idx else scale,
        )

    return _network(
        model,
        embed=lambda tokens, at: body.wte(tokens) + body.wpe(at),
        blocks=[block(number, layer) for number, layer in enumerate(body.h, 1)],
        final_norm=body.ln_f,
    )


LIKE_LLAMA = ("llama", "mistral", "qwen2", "qwen3", "gemma3", "gemma3_text", "phi3", "olmo2")
FAMILIES: dict[str, Callable[[Any], Network]] = {
    **dict.fromkeys(LIKE_LLAMA, _llama),
    "gemma2": partial(_llama, capped=True),
    "opt": _opt,
    "gpt_neox": _gpt_neox,
    "gpt2": _gpt2,
}
