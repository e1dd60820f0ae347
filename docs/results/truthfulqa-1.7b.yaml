run: truthfulqa-1.7b
models:
  smollm2-1.7b: {source: HuggingFaceTB/SmolLM2-1.7B-Instruct}
subspaces:
  data: truthfulqa/TruthfulQA.csv
  limit: 180
  controls: [wording, random_weights]
