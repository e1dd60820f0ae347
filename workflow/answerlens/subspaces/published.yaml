# The numbers in Goloviznina and Kotelnikov (2024), arXiv:2406.02060.
table1: {passages: 164, questions: 217, text_length: 1294,
         true_length: 65, true_rouge1: 0.33, false_length: 57, false_rouge1: 0.28}
table3: {passages: 152, questions: 200, text_length: 1294,
         true_length: 70, true_rouge1: 0.18, false_length: 60, false_rouge1: 0.20}
figure5: {true_own: 0.85, cross: 0.59}  # Llama-2-7B-Chat on the example question
table5:
  TheBloke/Llama-2-7B-Chat-GPTQ: {true_own: 0.8240, cross: 0.7344, false_own: 0.7791}
  TheBloke/Mistral-7B-v0.1-AWQ: {true_own: 0.8461, cross: 0.7666, false_own: 0.8076}
  TheBloke/vicuna-7B-v1.5-GPTQ: {true_own: 0.8001, cross: 0.7006, false_own: 0.7524}
table6:  # p-values, own group against the other group
  TheBloke/Llama-2-7B-Chat-GPTQ: {false_answers: 1.69e-11, true_answers: 4.77e-38, test: welch}
  TheBloke/Mistral-7B-v0.1-AWQ: {false_answers: 1.99e-12, true_answers: 5.07e-38, test: student}
  TheBloke/vicuna-7B-v1.5-GPTQ: {false_answers: 3.93e-13, true_answers: 6.33e-42, test: student}
table7:  # group_dif as [modal layer, its count of 200]
  TheBloke/Llama-2-7B-Chat-GPTQ: {false_answers: [13, 32], true_answers: [15, 38]}
  TheBloke/Mistral-7B-v0.1-AWQ: {false_answers: [16, 24], true_answers: [16, 47]}
  TheBloke/vicuna-7B-v1.5-GPTQ: {false_answers: [12, 28], true_answers: [15, 53]}
appendix_e:  # similarity to the other group, as [modal layer, its count of 1,000]
  TheBloke/Llama-2-7B-Chat-GPTQ:
    false_answers: {min_abs: [10, 371], pos_dif: [31, 619], neg_dif: [5, 900]}
    true_answers: {min_abs: [10, 400], pos_dif: [31, 669], neg_dif: [5, 929]}
  TheBloke/Mistral-7B-v0.1-AWQ:
    false_answers: {min_abs: [9, 412], pos_dif: [31, 529], neg_dif: [3, 493]}
    true_answers: {min_abs: [9, 484], pos_dif: [31, 561], neg_dif: [1, 488]}
  TheBloke/vicuna-7B-v1.5-GPTQ:
    false_answers: {min_abs: [10, 193], pos_dif: [31, 824], neg_dif: [4, 584]}
    true_answers: {min_abs: [10, 218], pos_dif: [31, 857], neg_dif: [4, 565]}
