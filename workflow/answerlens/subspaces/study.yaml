# What the study shows, in words. framework/declared.py explains each key.
title: Goloviznina and Kotelnikov (2024), arXiv:2406.02060
paper_data: muserc
terms: >-
  A gap is an answer's mean cosine to its own group, true or false, less that to the other. The
  paper compares an answer with itself and its rewrites too; the strict gap does not. The own-group
  rate is how often an answer is nearer to its own group.
text_columns: [passage, question, passage_text, question_text, answer, text, text_without_passage, group]

figures:
  fig3_to_false_group: >-
    Figure 3. One question's answers, and their similarity to its false answers. As in the paper, a
    false answer is compared with itself and its rewrites too, which alone makes its row darker.
  fig4_to_true_group: >-
    Figure 4. The same for the true answers, which are now the ones compared with themselves.
  fig5_averages: Figure 5. Figure 4 with each group's mean.
  fig6_distributions: >-
    Figure 6. Questions' mean similarities, with real labels and averaged over shuffles of them. The
    dotted lines are Table 5's values.
  fig7_largest_group_dif: >-
    Figure 7. Each question's largest gap over the layers. The largest of many is above 0 even in
    noise, so this shows no effect by itself.
  fig8_group_dif_layers: Figure 8. In how many questions each layer has the largest gap.
  separation_by_layer: >-
    The gaps of each variant, and the own-group rate beside its controls, by layer. “paper” counts
    an answer's similarity to itself, and “no_self” that to its rewrites, so both show a gap even in
    noise.

comparisons:
  separation:
    caption: >-
      The gaps across families, and the own-group rate, of each model by relative depth. Each
      model's own figure has all of its controls.
    part: figures/{model}/separation_by_layer.tsv

tables:
  table1_data:
    caption: >-
      Table 1. The selected questions. Lengths are in characters, and ROUGE-1 is the mean F score
      between two answers of one group.
    per_model: false
  table3_augmented_data:
    caption: Table 3. The same after rewrites have filled each group.
    per_model: false
  table5_similarity:
    caption: >-
      Table 5. Mean cosines within and between the groups, beside their values under shuffled
      labels. The variant “paper” compares an answer with itself too, and so shows a gap even in
      noise.
    headline: [variant, true_own, cross, false_own, shuffled_true_own, shuffled_cross, shuffled_false_own, questions]
  table6_tests:
    caption: >-
      Table 6. Each gap, own group less other group: the paper's t-test, then an interval over
      passages and a permutation test that shuffles labels between families.
    headline: [variant, group, test, p, gap, effect_size, permutation_p]
  table7_group_dif: >-
    Table 7. The layer that most often has the largest gap, with an interval over passages. Layers
    count from 1 here, and probably from 0 in the paper.
  appendix_e_layers: >-
    Appendix E. The layers where similarity to the other group is most often lowest, rises most and
    falls most. Similarity to an answer's own group may do the same there.
  controls:
    caption: >-
      Controls. How often an answer is nearer to its own group, where chance is 0.5, and the model's
      lead over wording alone, random weights and reading no passage.
    headline: [condition, rate, lead, questions]
  controls_by_layer:
    caption: The controls at each layer.
    shown: false  # a figure shows it
  peaks: >-
    The layers where the mean gaps across families peak and where the groups are least similar, and
    the gap there. A value that is chosen as the largest tends to be too large.
  selection:
    caption: Questions left after each rule of the selection, and the setting that changes it.
    per_model: false
  left_out: {caption: The rows that could not be read., per_model: false, shown: false}

omissions:
  too_long: >-
    {model}: {too_long:.0f} questions, as they exceed its context.

claims:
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
