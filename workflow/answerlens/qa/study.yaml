# What the study shows, in words. framework/declared.py explains each key.
name: QA
title: Can hidden states tell when a model's own answer is wrong?
question: >-
  The model answers questions freely, and each answer is graded against the gold answers. Our detector
  reads the hidden states at the span, and competes with the usual measures of uncertainty. No paper
  has this study: “the paper's test” is that of @jiang2024, moved to the span.

methods:
  answering:
    table: outcomes
    text: >-
      In the qa study, each model answered greedily in at most {answer_tokens} tokens. Answers were
      graded against the gold answers by rule, and any refusals and unclear answers were left out.
  detecting:
    table: detection
    row: {detector: answerlens}
    text: >-
      A linear detector on hidden states was scored in folds that keep near-duplicate questions
      together, beside measures of the output's uncertainty, probes, and shortcuts that do not see what the
      answer says.
    otherwise: >-
      There were too few correct or wrong answers to score a detector.
  shuffling:
    table: shuffled
    text: >-
      As a control, the detectors were scored again on shuffled outcomes.
  following_spans:
    table: span_contrasts
    text: >-
      The first token of the words that carry each answer was followed with the logit lens, to test the
      claims of @jiang2024.

terms:
  span: The words of an answer that carry its claim, such as “Tokyo”. They are found without the gold answer.
  baseline: Any detector other than ours. A one-pass baseline needs no more generations than ours does.
  shortcut: A detector that does not see what the answer says. What it scores is the data's doing.
  refusal: An answer that declines. It counts neither as correct nor as wrong.
labels:
  held out: Scored by detectors that saw neither the question nor a near-duplicate.
  transfer: A file that is only scored, and never trained on.
  passes: How many generations a detector needs for one question.
  over best: Our paired lead in AUROC over the one-pass baseline that does best on the same answers.
  over uncertainty: The lens curves' paired lead in AUROC over the best measure of uncertainty.
  uncertainty: A score read off the output's probabilities, with no training.
  sequence probability: The probability of the whole answer.
  perplexity: The answer's improbability for each token.
  lowest probability: The probability of the answer's least likely token.
  mean entropy: How spread out the model's choice is, on average over the answer's tokens.
  highest entropy: How spread out the model's choice is, at the token where it is most so.
  P(True) | p true: The model's own reply when it is asked whether its answer is true.
  agreement: How well further sampled answers agree with the first.
  semantic entropy: How many different things further sampled answers say.
  span curves: A logistic regression on the logit lens's curves at the span.
  last token probe: A probe on the hidden state at the answer's last token.
  question probe: A probe on the hidden state at the question's end, before any answer.
  question words: A classifier on the question's words alone.
  answer length: A classifier on the answer's length alone.
  matched: Answers weighted so that the token's final probability is spread alike in both outcomes.
  rise: The token's largest gain in probability within one block of the second half.
  surfacing: Whether the token comes first at a layer before the last.
  fewest: The number of answers of the rarer outcome.
  cut short: Answers that reached the most tokens allowed.
  near trained: Transfer questions that nearly repeat a trained one, and so are not scored.
  span has gold: The share of correct answers whose span overlaps the gold answer.

text_columns: [data, question, passage, gold, generation, span]

headlines:
  outcomes:
    table: outcomes
    every: true
    text: Of {questions} questions in {data}, the model answers {correct} correctly and {wrong} wrongly.
    also:
      refused: It declines {refused}.
      filtered: "{filtered:answer is|answers are} neither clearly right nor wrong."
      cut_short: >-
        The limit `qa.answer_tokens` cut {cut_short:answer|answers} short. One that had not yet answered
        counts as wrong, so raise the limit if they are many.
  detector:
    table: detection
    row: {detector: answerlens}
    every: true
    text: >-
      Our detector of wrong answers has an AUROC of {auroc:.3f} ({data},
      “{protocol}”). Against the best one-pass baseline, “{best_baseline}”, it {over_best:lead}:
      {over_best:+.3f}.
    rivals: {by: auroc, same: [data, protocol], name: "“{detector}”"}
    claim: one_pass_detection

figures:
  detectors: Every detector's AUROC. Further right is better, and the dotted line is guessing.
  abstention: >-
    Answering only the surest questions. Accuracy against the share of questions answered, when a
    detector drops those that it doubts most: ours, the best baseline, and the best measure of
    uncertainty. Refusals are not counted.
  detector_calibration: >-
    Calibration. How often an answer is wrong, against the probability that our detector gave it.
  span_curves: >-
    The span across layers. The logit lens on its first token, at the step that writes it. Layer 0 is
    the embedding.

tables:
  detection:
    caption: Detection. How well each detector tells wrong answers from correct ones.
    headline: [data, protocol, detector, passes, auroc, over_best, tested]
  detector_in_use: Our detector in use. How well its probabilities hold.
  shuffled: >-
    Shuffled outcomes. Every detector again, where its interval should cover 0.5. The figures are means
    over four shuffles.
  outcomes: Answers by outcome.
  span_contrasts: Contrasts of curves. The span's first token in wrong and in correct answers.
  selection:
    caption: Selection. The questions left after each rule, and the setting that changes it.
    per_model: false
  left_out: {caption: The rows that could not be read., per_model: false, shown: false}

examples:
  answers:
    caption: >-
      What the model answered. The span stands in ⟦brackets⟧, and the scores come from detectors that
      were not trained on that question.
    files: ["{model}/answers.tsv"]
    filters: [outcome, data]

omissions:
  refused: "{model}, {data}: {refused:refusal|refusals}."
  filtered: "{model}, {data}: {filtered:answer that is|answers that are} neither clearly right nor wrong."
  cut_short: >-
    {model}, {data}: the end of {cut_short:answer|answers}, which `qa.answer_tokens` cut short. One that
    had not yet answered counts as wrong, so raise that key if they are many.
  near_trained: >-
    {model}, {data}: from the scores of transfer, {near_trained:near-duplicate|near-duplicates} of trained questions.

claims:
  span_surfacing:
    claim: In a wrong answer, the span's first token is far less often the top one at an earlier layer.
    margins: {ratio: 0.5, answers: 30}
    figures: [span_curves]
    paper: Under the logit lens it does so under {ratio} times as often as in a correct answer.
    strict: The same among answers whose token has the same final probability.
    needs: "{answers} answers of each outcome"
  span_rise:
    claim: The span's token rises abruptly in a correct answer, and not in a wrong one.
    margins: {ratio: 0.5, answers: 30}
    figures: [span_curves]
    paper: >-
      Its largest rise within one block of the second half, the last block aside, is under {ratio} times
      as large in wrong answers.
    strict: The same among answers whose token has the same final probability.
    needs: "{answers} answers of each outcome"
  span_detection:
    claim: Lens curves at the span detect wrong answers.
    margins: {auroc: 0.8, lead: 0.005, answers: 100}
    figures: [detectors]
    paper: A logistic regression on the curves has an AUROC above {auroc}.
    strict: >-
      It also beats the best measure of the output's uncertainty. A lead that may be 0 and is surely
      under {lead} counts as none.
    needs: "{answers} graded answers"
  one_pass_detection:
    claim: Hidden states detect wrong answers better than any one-pass baseline.
    margins: {lead: 0.005, answers: 100}
    figures: [detectors]
    paper: Our detector's held-out AUROC is above 0.5.
    strict: >-
      It beats the best one-pass baseline, shortcuts included. A lead that may be 0 and is surely under
      {lead} counts as none.
    needs: "{answers} graded answers"
