run: qa-1.7b
models:
  smollm2-1.7b: {source: HuggingFaceTB/SmolLM2-1.7B-Instruct}
qa:
  data: triviaqa/TriviaQA.csv
  limit: 600
  shards: 2
