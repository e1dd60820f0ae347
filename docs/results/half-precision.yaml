run: half-precision
models:
  smollm2-360m:
    source: HuggingFaceTB/SmolLM2-360M-Instruct
    dtype: bfloat16
    tuned_lens: train
  pythia-410m:
    source: EleutherAI/pythia-410m
    dtype: float16
    add_bos: true
    tuned_lens: train
subspaces:
  data: muserc
  selection: paper
  prompt: paper
  limit: 50
  controls: [wording]
recall:
  data: counterfact
  limit: 1000
  ablation_pairs: 4
lens_training:
  text: wikitext-2/valid.txt
  tokens: 8192
  steps: 5
  step_tokens: 512
  held_out_tokens: 1024
