run: repair-pythia-410m
models:
  pythia-410m:
    source: EleutherAI/pythia-410m
    add_bos: true
    tuned_lens: train
recall:
  data: counterfact
  limit: 3000
  repair: true
  shards: 4
lens_training:
  text: wikitext-2/valid.txt
  tokens: 8192
  steps: 5
  step_tokens: 512
  held_out_tokens: 1024
