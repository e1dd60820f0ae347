run: smollm2-1.7b
models:
  smollm2-1.7b:
    source: HuggingFaceTB/SmolLM2-1.7B-Instruct
subspaces:
  data: muserc/*.jsonl
  selection: paper
  prompt: paper
  limit: 30
  shards: 2
  controls: [wording]
  augment: {model: HuggingFaceTB/SmolLM2-1.7B-Instruct, local: true}
recall:
  data: counterfact/counterfact.json
  limit: 600
  shards: 2
  ablation_pairs: 2
