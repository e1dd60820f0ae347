# Each claim, where the paper makes it, its margins, and its two tests in words. The function of the
# same name in workflow/answerlens/report/ is given the margins, and so are the braces below.
# Every bound is on a whole 95% interval. docs/methods.md has the rule from two tests to a verdict.
subspaces:
  own_group:
    claim: True and false answers are each nearer to their own group.
    where: Tables 5 and 6
    margins: {lead: 0.01, questions: 20}
    paper: Both gaps are above 0, with an answer compared to itself too, and both t-tests give p < 0.05.
    strict: >-
      Across families, both gaps are above 0 and both permutation tests give p < 0.05. The own-group
      rate is above that of wording alone and of random weights, of which one must be run. A lead that
      may be 0 and is surely under {lead} counts as none.
    needs: "{questions} questions"
  gap_peak:
    claim: The gap peaks in the middle layers.
    where: Table 7
    margins: {middle: [0.25, 0.75], lead: 0.01, questions: 20}
    paper: >-
      For both groups, the layer that most often has the largest gap lies between {middle[0]:.0%} and
      {middle[1]:.0%} of the depth.
    strict: >-
      So does the layer where each mean gap across families peaks. There the gap is above 0, and the
      own-group rate is above that of wording alone and of random weights. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{questions} questions"
  lowest_similarity:
    claim: Similarity to the other group is lowest in the middle layers.
    where: Appendix E
    margins: {middle: [0.25, 0.75], lead: 0.01, questions: 20}
    paper: >-
      For both groups, the layer that most often has the lowest similarity lies between
      {middle[0]:.0%} and {middle[1]:.0%} of the depth.
    strict: >-
      So does the layer where the mean similarity is lowest, and the dip is not one that all answers
      share. There the mean gap across families is above 0, and the own-group rate is above that of
      wording alone and of random weights. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{questions} questions"
recall:
  surfacing:
    claim: On a wrong answer, the right token surfaces far less often.
    where: Table 2
    margins: {ratio: 0.5, pairs: 30, surfaced: 10}
    paper: Under the logit lens, the Fail. token's share in the top 1 is under {ratio} times the Suc. token's.
    strict: >-
      In direct pairs it comes first before the output under {ratio} times as often as the same object
      does at step 0 of the correct query.
    needs: "{pairs} direct pairs, {surfaced} of them surfacing in the correct query, and a relation with 10 pairs"
  late_mlp:
    claim: MLPs suppress the right token late.
    where: Figure 6
    margins: {logit: 0.1, pairs: 30}
    paper: >-
      What the MLPs of the last quarter of the layers add to the Fail. token's logit, beside the mean
      token's, is below 0. A drop that may be 0 and is surely under {logit} counts as none.
    strict: In direct pairs it is below 0, and below what they add to the Suc. token's.
    needs: "{pairs} direct pairs"
  subject:
    claim: The subject's tokens matter less to a failed recall.
    where: Figure 7
    margins: {share: 0.01, pairs: 30}
    paper: Zeroing a module at the subject, in the first half of the layers, costs the Suc. token more probability than the Hal. token.
    strict: The same as shares of each token's clean probability. A difference that may be 0 and is surely under {share} counts as none.
    needs: "{pairs} ablated pairs"
  abrupt_rise:
    claim: Right tokens rise abruptly in the middle-to-late layers, and wrong ones do not.
    where: Figures 5 and 8
    margins: {ratio: 0.5, pairs: 30}
    paper: >-
      The Hal. token's largest rise within one block of the second half, the last block aside, is
      under {ratio} times the Suc. token's. It is read with the tuned lens, as in the paper, where there is one.
    strict: The same in direct pairs.
    needs: "{pairs} direct pairs"
  detection:
    claim: The best lens features detect hallucination at over 80%.
    where: Table 3
    margins: {accuracy: 0.8, lead: 0.005, queries: 200}
    paper: The best svm's accuracy is above {accuracy} under the paper's protocol.
    strict: >-
      The same when the right answer does not choose the position and no subject is on both sides of
      a split. It also beats every shortcut that sees no hidden state. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{queries} balanced queries"
  both_lenses:
    claim: Both lenses together usually do best.
    where: Table 3
    margins: {tie: 0.005, queries: 200}
    paper: Both together beat chance, and are no more than {tie} behind the better lens.
    strict: Without labels, both together beat chance and the better lens. A lead that may be 0 and is surely under {tie} counts as none.
    needs: "{queries} balanced queries, and a tuned lens"
  error_kind:
    claim: Popularity does not predict the type of error.
    where: Table 1
    margins: {association: 0.2, errors: 100}
    paper: >-
      In Table 1's sample, Cramér's V is under {association}. The paper's large p-value is shown too,
      but cannot prove that there is no effect.
    strict: >-
      The same among errors of one relation and template, as a template can bring its own kind of
      error. It counts one error of every known fact, or only the sample where you gave labels.
    needs: "{errors} errors"
  error_rate:
    claim: Popularity predicts the rate of errors only weakly.
    where: Figure 9
    margins: {correlation: 0.3, facts: 200}
    paper: Spearman's ρ between popularity and a fact's share of correct queries lies within ±{correlation}.
    strict: The same with ranks taken within each relation.
    needs: "{facts} facts"
