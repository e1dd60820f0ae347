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
  ablation_pairs: 8
qa:
  data: sample
lens_training:
  tokens: 8192
  steps: 10
  step_tokens: 256
  held_out_tokens: 512
