# Every table and figure, on the model-written sample, in minutes on two cores.
run: demo
models:
  smollm2-135m:
    source: HuggingFaceTB/SmolLM2-135M-Instruct
    tuned_lens: train
subspaces:
  data: sample
  selection: paper
  augment:
    model: model-written-sample
    replies: sample
recall:
  data: sample
  ablation_pairs: 5  # enough for the figure; its claim needs 30, and each takes seconds
qa:
  data: sample
lens_training:  # only the ridge regression, which gives most of the gain in a fraction of the time
  tokens: 4096
  steps: 0
  held_out_tokens: 128
