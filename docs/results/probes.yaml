run: probes
models:
  smollm2-360m:
    source: HuggingFaceTB/SmolLM2-360M-Instruct
subspaces:
  data: val12.jsonl  # head -n 12 downloads/muserc/val.jsonl
  statements: statements
  controls: [wording, random_weights]
