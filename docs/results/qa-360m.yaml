run: qa-360m
models:
  smollm2-360m: {source: HuggingFaceTB/SmolLM2-360M-Instruct}
qa:
  data: triviaqa/TriviaQA.csv
  transfer: nq-400.jsonl  # head -n 400 NQ-open.dev.jsonl
