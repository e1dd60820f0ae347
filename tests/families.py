"""A tiny random model of any causal family of the installed transformers."""

import torch
import transformers as hf
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

FAMILIES = list(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
LAYERS, MOST_WEIGHTS = 4, 20e6
# Longer than the text of the proof at load, and shorter than those of the tests. So a window or a
# chunk that the engine mistakes cannot hide behind the proof.
SPAN = 40
SIZES = {
    64: """hidden_size d_model n_embd emb_dim embedding_size word_embed_proj_dim lru_width
        attention_hidden_size input_embedding_size output_embedding_size embedding_dim""",
    96: """intermediate_size ffn_dim decoder_ffn_dim encoder_ffn_dim n_inner dff d_inner d_ff
        ffn_hidden_size intermediate_size_mlp dense_intermediate_size mlp_intermediate_size dim_ff
        prefix_dense_intermediate_size feed_forward_size""",
    32: """moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size
        expert_ffn_hidden_size moe_shared_expert_intermediate_size q_lora_rank kv_lora_rank
        o_lora_rank router_hidden_size index_n_heads""",
    16: """head_dim v_head_dim kv_channels global_head_dim swa_head_dim swa_v_head_dim dim_head
        linear_key_head_dim linear_value_head_dim linear_head_dim index_head_dim d_head state_size
        mamba_d_state ssm_state_size chunk_size mamba_chunk_size hidden_size_per_layer_input
        attention_head_size""",
    8: "qk_nope_head_dim qk_rope_head_dim rotary_dim",
    4: """num_attention_heads n_head n_heads num_heads attention_heads decoder_attention_heads
        encoder_attention_heads num_decoder_attention_heads swa_num_attention_heads
        num_experts num_local_experts n_routed_experts moe_num_experts linear_num_value_heads
        linear_num_key_heads linear_num_heads num_hidden_layers n_layer n_layers num_layers
        decoder_layers encoder_layers num_decoder_layers num_blocks""",
    2: """num_key_value_heads swa_num_key_value_heads num_experts_per_tok moe_topk moe_k
        top_k_experts num_experts_per_token o_groups zero_expert_num""",
    1: "n_group topk_group first_k_dense_replace n_groups num_dense_layers",
    SPAN: """sliding_window window_size attention_chunk_size attention_window_size floor_scale
        index_topk local_attention sliding_window_size keep_window_size""",
    1024: "max_position_embeddings n_positions max_seq_len max_target_positions",
    2.5: "attn_logit_softcapping final_logit_softcapping",
}
SIZE_OF = {name: size for size, names in SIZES.items() for name in names.split()}
NEEDED = [
    "head_dim",
    "num_key_value_heads",
    "n_routed_experts",
    "num_experts_per_tok",
    "sliding_window",
]
# Other values, for keys that a configuration leaves unset or that depend on the sizes above.
CHANGES = {
    "bamba": {"mamba_n_heads": 8, "mamba_d_head": 16, "attn_layer_indices": [1]},
    "bailing_hybrid": {"num_group": 1, "n_group": 1},
    "codegen": {"n_head": 8},
    "dbrx": {"attn_config": {"kv_n_heads": 2, "rope_theta": 1e4, "clip_qkv": 8.0}},
    "dots1": {"n_shared_experts": 1},
    "falcon_h1": {"mamba_d_ssm": 128, "mamba_n_heads": 8, "mamba_d_head": 16},
    "gemma3n_text": {"num_kv_shared_layers": 2},
    "gpt_neo": {"attention_types": [[["global", "local"], 2]]},
    "granitemoehybrid": {
        "layer_types": ["mamba", "attention"] * 2,
        "mamba_n_heads": 8,
        "mamba_d_head": 16,
    },
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "longcat_flash": {"head_dim": 8},
    "mamba2": {"num_heads": 8},
    "xlstm": {"qk_dim_factor": 1.0},
    "xmod": {"default_language": "en_XX"},
    "zamba": {"attention_hidden_size": 128, "attention_head_dim": 32},
    "zamba2": {"attention_hidden_size": 128, "attention_head_dim": 32},
    "zaya": {"num_experts_per_tok": 1},
}


def shrunk(config, vocabulary):
    """The arguments of a tiny configuration like `config`, and of those inside it."""
    described, layers = config.to_dict(), getattr(config, "num_hidden_layers", None)
    given = {}
    for name, value in described.items():
        if isinstance(inner := vars(config).get(name), hf.PreTrainedConfig):
            given[name] = shrunk(inner, vocabulary) | {"model_type": inner.model_type}
        elif name in SIZE_OF and (
            type(value) in (int, float) or (value is None and name in NEEDED)
        ):
            given[name] = SIZE_OF[name]
        elif "vocab_size" in name and value:
            given[name] = vocabulary
        elif name in ("bos_token_id", "eos_token_id", "pad_token_id") and value is not None:
            given[name] = 0
        elif isinstance(value, list) and len(value) == layers > LAYERS:
            kinds = list({repr(each): each for each in value}.values())  # so that each kind occurs
            given[name] = [kinds[index % len(kinds)] for index in range(LAYERS)]
    if "num_key_value_heads" in described and described.get("kv_lora_rank"):
        given |= {"num_key_value_heads": 4}
        given.pop("head_dim", None)
    if "is_decoder" in described:
        given["is_decoder"] = True
    return given | CHANGES.get(config.model_type, {})


def save(family, vocabulary, folder):
    """Returns transformers' own model of the checkpoint. Raises
    if the family cannot be made tiny like this, or transformers cannot then run it."""
    kind = hf.CONFIG_MAPPING[family]
    config = kind(**shrunk(kind(), vocabulary))
    with torch.device("meta"):
        weights = hf.AutoModelForCausalLM.from_config(config).num_parameters()
    assert weights < MOST_WEIGHTS, f"{weights} weights"
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for weight in model.parameters():  # norms, biases and sinks too, so that a missed one shows
        weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    model = hf.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    model.requires_grad_(False)
    assert model(input_ids=torch.arange(5, 15)[None], use_cache=False).logits.isfinite().all()
    return model
