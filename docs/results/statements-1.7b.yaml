run: statements-1.7b
models:
  smollm2-1.7b: {source: HuggingFaceTB/SmolLM2-1.7B-Instruct}
subspaces:
  statements: statements
  controls: [wording]
