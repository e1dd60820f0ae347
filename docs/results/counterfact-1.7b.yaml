run: counterfact-1.7b
models:
  smollm2-1.7b:
    source: HuggingFaceTB/SmolLM2-1.7B-Instruct
    tuned_lens: train
    batch_tokens: 4096
recall:
  data: counterfact
  limit: 1000
  shards: 4
  ablation_pairs: 1
lens_training:
  text: wikitext-2/valid.txt
  tokens: 8192
  steps: 5
  step_tokens: 512
  held_out_tokens: 512
