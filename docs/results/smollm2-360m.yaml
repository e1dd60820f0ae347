run: smollm2-360m
models:
  smollm2-360m:
    source: HuggingFaceTB/SmolLM2-360M-Instruct
    tuned_lens: train
subspaces:
  data: muserc
  selection: paper
  prompt: paper
  limit: 50
recall:
  data: counterfact
  limit: 1000
  ablation_pairs: 10
lens_training:
  text: wikitext-2/valid.txt
  tokens: 8192
  steps: 5
  step_tokens: 512
  held_out_tokens: 1024
