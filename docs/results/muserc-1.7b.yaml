run: muserc-1.7b
models:
  smollm2-1.7b: {source: HuggingFaceTB/SmolLM2-1.7B-Instruct}
subspaces:
  data: muserc
  selection: paper
  prompt: paper
  limit: 50
  shards: 2
  controls: [wording]
  augment: {model: HuggingFaceTB/SmolLM2-1.7B-Instruct, local: true, group_size: 3}
