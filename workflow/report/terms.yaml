# The words that every study may use. framework/declared.py explains the two keys.
terms:
  hidden state: The vector of numbers that a model holds for one token at one layer.
  token: A word, or a piece of one, as the model reads and writes it.
  block: One layer of the model. It has two modules, attention and an MLP.
  logit: The model's raw score for a token, before it is turned into a probability.
  lens: A way to read, from an inner layer, which token the model would say if it stopped there.
  logit lens: Reads an inner layer with the model's own output layer, to see which token it favours there.
  tuned lens: The logit lens after a trained correction for each layer, which reads early layers better.
  probe: A linear classifier that is trained on hidden states.
  AUROC: >-
    How often a detector scores a wrong answer above a correct one, or one class above the other. 0.5 is
    guessing and 1 is perfect.
  within the noise: The 95% interval of the difference includes 0, so other data could reverse it.
  paper's test: The claim as the paper measures it, with our margin and an interval.
  strict test: The same claim, with the controls that rule out a plainer explanation.
  relative depth: A layer's number over the number of layers, so that models can be compared.
labels:
  answerlens: Our method.
  p(hallucination) | p hallucination: Our detector's probability that the answer is wrong.
  held out: Scored by a classifier that was not trained on these texts, nor on their near kin.
  filtered: Neither clearly right nor clearly wrong, and so left out.
  gold: The answers that count as correct.
  tested: How many answers were scored.
  wrong share: The share of them that is wrong.
  Brier score | brier: The mean squared error of the probabilities. 0 is perfect.
  calibration error: The mean distance between predicted and observed rates.
