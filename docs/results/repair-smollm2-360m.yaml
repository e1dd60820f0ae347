run: repair-smollm2-360m
models:
  smollm2-360m:
    source: HuggingFaceTB/SmolLM2-360M-Instruct
    tuned_lens: train
recall:
  data: counterfact
  limit: 3000
  repair: true
lens_training:
  text: wikitext-2/valid.txt
  tokens: 8192
  steps: 5
  step_tokens: 512
  held_out_tokens: 1024
