# The numbers in Jiang et al. (2024), arXiv:2403.20009; tables 1 and 2 are for Llama-2-7B-chat.
table1:  # errors by the subject's yearly page views
  "<1e4": {incorrect: 28, uncertain: 12, irrelevant: 11}
  "1e4-1e5": {incorrect: 26, uncertain: 8, irrelevant: 16}
  "1e5-1e6": {incorrect: 27, uncertain: 9, irrelevant: 16}
  ">1e6": {incorrect: 28, uncertain: 9, irrelevant: 14}
table2:
  top1: {suc: 0.7757, fail: 0.3128, hal: 0.6804}
  top5: {suc: 0.9321, fail: 0.5671, hal: 0.9270}
table3:
  meta-llama/Llama-2-7b-chat-hf: {logit: 0.839, tuned: 0.854, both: 0.879}
  meta-llama/Llama-2-13b-chat-hf: {logit: 0.849, tuned: 0.840, both: 0.878}
  facebook/opt-6.7b: {logit: 0.856, tuned: 0.858, both: 0.865}
  # The paper says "Pythia-6.9B"; the published tuned lens is for the deduplicated model.
  EleutherAI/pythia-6.9b-deduped: {logit: 0.824, tuned: 0.764, both: 0.822}
