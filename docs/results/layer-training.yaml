run: layer-training
models:
  smollm2-135m:
    source: HuggingFaceTB/SmolLM2-135M-Instruct
subspaces:
  data: truthfulqa/TruthfulQA.csv
  limit: 180
  controls: [wording]
  train_layers:
    learning_rates: [0.002, 0.005]
    held_out: 0.6
    step_questions: 2
    text: wikitext-2/valid.txt
    text_tokens: 512
