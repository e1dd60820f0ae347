run: english-1.7b
models:
  smollm2-1.7b: {source: HuggingFaceTB/SmolLM2-1.7B-Instruct}
subspaces:
  data: truthfulqa/TruthfulQA.csv
  statements: statements
  limit: 100
  shards: 2
  controls: [wording]
