# What the study shows, in words. framework/declared.py explains each key.
title: A model's own answers to questions
terms: >-
  No paper has this study. It asks whether the findings of Jiang et al. carry over to free answers, so
  “the paper's protocol” is their test moved to the span: the words that carry an answer's claim.
  Refusals count neither as correct nor as wrong.
text_columns: [data, question, passage, gold, generation, span]

figures:
  detectors: >-
    Every detector's AUROC. “held out” answers are scored by detectors that saw neither the question
    nor a near-duplicate. “transfer” files are never trained on. Shortcuts do not see what the answer says.
  abstention: >-
    Accuracy against the share of questions answered, when a detector drops those that it doubts most:
    ours, the best baseline, and the best measure of uncertainty. Refusals are not counted.
  detector_calibration: >-
    How often an answer is wrong, against the probability that our detector gave it.
  span_curves: >-
    The logit lens on the first token of the span, at the step that writes it. Layer 0 is the embedding.

tables:
  examples:
    caption: >-
      Examples, at even steps from the answer that the detector trusts most to the one that it trusts
      least. The span stands in ⟦brackets⟧.
    prose: true
  detection:
    caption: >-
      Detection. Telling wrong answers from correct ones. “passes” counts generations. “over_best” is
      our paired lead over the one-pass baseline that does best on those same answers.
    headline: [data, protocol, detector, passes, auroc, over_best, tested]
  detector_in_use: >-
    Our detector's probabilities. The calibration error is the mean distance between predicted and
    observed rates.
  shuffled: >-
    Every detector again with shuffled outcomes, where its interval should cover 0.5. The figures are
    means over four shuffles.
  outcomes: >-
    Answers by outcome. “span_has_gold” is the share of correct answers whose span overlaps the gold answer.
  span_contrasts: >-
    The numbers behind the verdicts on curves. “matched” answers are weighted so that the token's final
    probability is spread alike in both outcomes.
  selection:
    caption: Questions left after each rule of the selection, and the setting that changes it.
    per_model: false
  left_out: {caption: The rows that could not be read., per_model: false, shown: false}

omissions:
  refused: "{model}, {data}: {refused} refusals."
  filtered: "{model}, {data}: {filtered} answers that are neither clearly right nor wrong."
  cut_short: >-
    {model}, {data}: the ends of {cut_short:.0f} answers, which `qa.answer_tokens` cut short. One that
    had not yet answered counts as wrong, so raise that key if they are many.
  near_trained: >-
    {model}, {data}: from the scores of transfer, {near_trained} near-duplicates of trained questions.

claims:
  span_surfacing:
    claim: In a wrong answer, the span's first token is far less often the top one at an earlier layer.
    margins: {ratio: 0.5, answers: 30}
    paper: Under the logit lens it does so under {ratio} times as often as in a correct answer.
    strict: The same among answers whose token has the same final probability.
    needs: "{answers} answers of each outcome"
  span_rise:
    claim: The span's token rises abruptly in a correct answer, and not in a wrong one.
    margins: {ratio: 0.5, answers: 30}
    paper: >-
      Its largest rise within one block of the second half, the last block aside, is under {ratio} times
      as large in wrong answers.
    strict: The same among answers whose token has the same final probability.
    needs: "{answers} answers of each outcome"
  span_detection:
    claim: Lens curves at the span detect wrong answers.
    margins: {auroc: 0.8, lead: 0.005, answers: 100}
    paper: A logistic regression on the curves has an AUROC above {auroc}.
    strict: >-
      It also beats the best measure of the output's uncertainty. A lead that may be 0 and is surely
      under {lead} counts as none.
    needs: "{answers} graded answers"
  one_pass_detection:
    claim: Hidden states detect wrong answers better than any one-pass baseline.
    margins: {lead: 0.005, answers: 100}
    paper: Our detector's held-out AUROC is above 0.5.
    strict: >-
      It beats the best one-pass baseline, shortcuts included. A lead that may be 0 and is surely under
      {lead} counts as none.
    needs: "{answers} graded answers"
