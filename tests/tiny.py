"""Tiny models of every family, saved as real checkpoints."""

import json

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from answerlens.io.shipped import RESOURCES

SHAPE = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 4}
LLAMA = {**SHAPE, "intermediate_size": 128, "num_key_value_heads": 2}
WINDOW = {"sliding_window": 7}
GEMMA = {**LLAMA, **WINDOW, "head_dim": 24, "query_pre_attn_scalar": 10}
FAMILIES = {
    "llama": (hf.LlamaConfig, LLAMA),
    "mistral": (hf.MistralConfig, {**LLAMA, **WINDOW}),
    "opt": (hf.OPTConfig, {**SHAPE, "ffn_dim": 128, "word_embed_proj_dim": 64}),
    "gpt_neox": (hf.GPTNeoXConfig, {**SHAPE, "intermediate_size": 128}),
    "qwen2": (
        hf.Qwen2Config,
        {**LLAMA, **WINDOW, "use_sliding_window": True, "max_window_layers": 1},
    ),
    "qwen3": (hf.Qwen3Config, {**LLAMA, "head_dim": 24}),
    "gemma2": (
        hf.Gemma2Config,
        {**GEMMA, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
    ),
    "gemma3_text": (hf.Gemma3TextConfig, {**GEMMA, "sliding_window_pattern": 2}),
    "phi3": (hf.Phi3Config, {**LLAMA, **WINDOW, "partial_rotary_factor": 0.5, "pad_token_id": 0}),
    "olmo2": (hf.Olmo2Config, LLAMA),
    "gpt2": (hf.GPT2Config, {**SHAPE, "scale_attn_by_inverse_layer_idx": True}),
}
CONTEXT = 1024


def sample_text():
    facts = json.loads((RESOURCES / "sample/facts.json").read_text())
    said = [fact["requested_rewrite"] for fact in facts]
    return [
        *(RESOURCES / "sample/questions.jsonl").read_text().splitlines(),
        *(RESOURCES / "query_templates.yaml").read_text().splitlines(),
        *(f"{fact['subject']} is {fact['target_true']['str']}" for fact in said),
    ]


def save_byte_tokenizer(folder):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1200,
        special_tokens=["<end>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(sample_text(), trainer)
    fast = hf.GPT2TokenizerFast(
        tokenizer_object=tokenizer, bos_token="<end>", eos_token="<end>", unk_token="<end>"
    )
    fast.save_pretrained(folder)


def save_random_model(folder, family, save_tokenizer=save_byte_tokenizer, **changes):
    """Norms and biases are drawn too, so that a missed one shows."""
    folder.mkdir(parents=True, exist_ok=True)
    save_tokenizer(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    kind, shape = FAMILIES.get(family) or (hf.CONFIG_MAPPING[family], LLAMA)
    settings = {
        "vocab_size": len(tokenizer),
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "max_position_embeddings": CONTEXT,
    }
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(kind(**shape | settings | changes))
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return folder


def teach(folder, sentences, steps=150):
    """Trains the model in `folder` to recite `sentences`, so that it knows some facts."""
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(hf.AutoConfig.from_pretrained(folder))
    texts = [torch.tensor([*ids, tokenizer.eos_token_id]) for ids in tokenizer(sentences).input_ids]
    labels = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True, padding_value=-100)
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(steps):
        batch = labels[torch.randint(len(labels), (32,))]
        model(batch.clamp_min(0), labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    return folder
