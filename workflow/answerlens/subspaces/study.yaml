# What the study shows, in words. framework/declared.py explains each key.
title: Do true and false answers lie apart in a model's hidden states?
question: >-
  The model reads a question, after its passage if it has one, and an answer that is true or false. If
  it represents truth, an answer's hidden state should be nearer to those of its own group than to those
  of the other. Controls ask whether wording alone would give the same.
paper: goloviznina2024
paper_data: muserc

references:
  goloviznina2024:
    title: I've got the “Answer”! Interpretation of LLMs Hidden States in Question Answering
    authors: ["Goloviznina, Valeriya", "Kotelnikov, Evgeny"]
    year: 2024
    url: https://arxiv.org/abs/2406.02060
  muserc:
    title: "Read and Reason with MuSeRC and RuCoS: Datasets for Machine Reading Comprehension for Russian"
    authors: ["Fenogenova, Alena", "Mikhailov, Vladislav", "Shevelev, Denis"]
    year: 2020
    venue: Proceedings of the 28th International Conference on Computational Linguistics
    url: https://aclanthology.org/2020.coling-main.570

methods:
  comparing:
    table: table5_similarity
    text: >-
      The subspaces study follows @goloviznina2024. Each block's output was taken at the last token of
      every answer, and compared by cosine with those of the same question's true and false answers.
  testing:
    table: table6_tests
    text: >-
      The strict tests never compared an answer with itself, and permuted the labels within each
      question.
  rewriting:
    table: table3_augmented_data
    text: >-
      Each group was filled to {augment.group_size} answers with model-written rewrites
      ({augment.model}). The strict tests did not compare an answer with its rewrites,
      and gave them all one label in each permutation.
  wording_control:
    table: controls
    row: {condition: wording}
    text: >-
      A control for wording compared TF-IDF vectors of the answers' character n-grams, with no model.
  weights_control:
    table: controls
    row: {condition: random_weights}
    text: >-
      A control for training repeated the comparison in the same architecture with random weights.
  passage_control:
    table: controls
    row: {condition: no_passage}
    text: >-
      A control for reading repeated the comparison with the passage withheld.

terms:
  passage: >-
    The text that a question is about. In counts, folds and intervals, a question with no such text is a
    passage of its own.
  group: A question's true answers, or its false ones.
  cosine: How nearly two hidden states point the same way. 1 is the same direction.
  gap | group_dif: >-
    An answer's mean cosine to its own group, less that to the other. The paper calls it group_dif.
  rewrite: A model-written paraphrase of an answer, which fills up its group.
  family: An original answer together with its rewrites.
  across families | cross_family: >-
    Comparing only answers of different families, so that a paraphrase cannot make a gap. The strict
    tests use this.
  no_self: Comparing an answer with all others, its own rewrites too, but not with itself.
  own-group rate: How often an answer is nearer to its own group than to the other. Chance is 0.5.
  wording alone | wording: A control that compares the answers' letters, with no model.
  random weights: A control with the same model, untrained.
  no passage: A control in which the model does not see the passage.
  permutation p | permutation test: How often shuffled labels give as large a gap. A small p speaks against chance.
  ROUGE-1: The share of words that two texts have in common.
labels:
  paper: The paper's way, which also compares an answer with itself, and so shows a gap even in noise.
  originals: Comparing only different original answers, with no rewrites.
  variant: Which pairs of answers are compared.
  true own: The mean cosine between two true answers.
  false own: The mean cosine between two false answers.
  cross: The mean cosine between a true and a false answer.
  effect size: The mean gap over its standard deviation among questions.
  rate: The own-group rate, where chance is 0.5.
  lead: The model's own-group rate less the control's, paired by question.
  mode: The commonest layer.
  min abs: Where similarity to the other group is lowest.
  pos dif: Where similarity to the other group rises most.
  neg dif: Where similarity to the other group falls most.
  cosine distance: One less the mean cosine between the groups.

text_columns: [passage, question, passage_text, question_text, answer, text, text_without_passage, group]

headlines:
  rewrites:
    table: table3_augmented_data
    text: The groups are filled with model-written rewrites, to {answers} answers in all.
  rate:
    table: controls
    row: {condition: model}
    text: >-
      An answer is nearer to its own group at a rate of {rate:.3f}, where chance is 0.5. That is
      {rate:chance}.
    claim: own_group
  wording:
    table: controls
    row: {condition: wording}
    text: >-
      Wording alone has a rate of {rate:.3f}, where chance is 0.5. That is {rate:chance}. Against this
      control, the model {lead:lead}: {lead:+.3f}.
  random_weights:
    table: controls
    row: {condition: random_weights}
    text: >-
      Random weights have a rate of {rate:.3f}, which is {rate:chance}. Against this control, the trained
      model {lead:lead}: {lead:+.3f}.

figures:
  fig3_to_false_group: >-
    Figure 3: Similarity to the false group. One question's answers, layer by layer. As in the paper, a
    false answer is compared with itself and any rewrites too, which alone makes its row darker. A
    model's Figures 3 to 5 share one colour scale.
  fig4_to_true_group: >-
    Figure 4: Similarity to the true group. The same for the true answers, which are now the ones
    compared with themselves.
  fig5_averages: "Figure 5: Each group's mean. Figure 4 with a row of means under each group."
  fig6_distributions: >-
    Figure 6: Distributions of similarity. Questions' mean cosines, with real labels and averaged over
    shuffles of them. The dotted lines are Table 5's values.
  fig7_largest_group_dif: >-
    Figure 7: Each question's largest gap. The largest over many layers is above 0 even in noise, so this
    shows no effect by itself.
  fig8_group_dif_layers: "Figure 8: Where the gap is largest. In how many questions each layer has the largest gap."
  separation_by_layer: >-
    Separation by layer. The gaps of each variant, and the own-group rate beside its controls. “paper”
    counts an answer's similarity to itself, and so shows a gap even in noise. So does any variant that
    counts its similarity to its own rewrites.

comparisons:
  separation:
    caption: >-
      Separation in all models. The gaps across families, and the own-group rate, by relative depth. Each
      model's own figure has all of its controls.
    part: figures/{model}/separation_by_layer.tsv

tables:
  table1_data:
    caption: >-
      Table 1: The selected questions. Lengths are in characters, and ROUGE-1 is the mean F score between
      two answers of one group. A question with no passage counts as an empty passage of its own.
    per_model: false
  table3_augmented_data:
    caption: "Table 3: The questions with rewrites. The counts and means once rewrites have filled each group."
    per_model: false
  table5_similarity:
    caption: >-
      Table 5: Mean cosines. Within and between the groups, beside their values under shuffled labels.
      The variant “paper” compares an answer with itself too, and so shows a gap even in noise.
    headline: [variant, true_own, cross, false_own, shuffled_true_own, shuffled_cross, shuffled_false_own, questions]
  table6_tests:
    caption: >-
      Table 6: Tests of the gap. Own group less other group: the paper's t-test, then an interval over
      passages or questions, and a permutation test that shuffles labels between families.
    headline: [variant, group, test, p, gap, effect_size, permutation_p]
  table7_group_dif: >-
    Table 7: The layer with the largest gap. The one that most often has it, with an interval over
    passages or questions. Layers count from 1 here, and probably from 0 in the paper.
  appendix_e_layers: >-
    Appendix E: Layers that stand out. Those where similarity to the other group is most often lowest,
    rises most and falls most. Similarity to an answer's own group may do the same there.
  controls:
    caption: >-
      Controls. How often an answer is nearer to its own group, where chance is 0.5, and the model's lead
      over each control that was run.
    headline: [condition, rate, lead, questions]
  controls_by_layer: Controls by layer. The own-group rate at each layer, and the model's lead there.
  peaks: >-
    Peaks. The layers where the mean gaps across families peak and where the groups are least similar,
    and the gap there. A value that is chosen as the largest tends to be too large.
  selection:
    caption: >-
      Selection. The questions left after each rule, and the setting that changes it. A question with no
      passage counts as a passage of its own.
    per_model: false
  left_out: {caption: The rows that could not be read., per_model: false, shown: false}

examples:
  answers:
    caption: >-
      What the model read. Each answer's mean cosine across families, over all layers, to its own group
      and to the other. A gap above 0 puts it on the right side.
    files: [answers.tsv, questions/selected.tsv, "{model}/similarity.tsv"]
    filters: [group, written as]

omissions:
  too_long: >-
    {model}: {too_long:question|questions} too long for its context.

claims:
  own_group:
    claim: True and false answers are each nearer to their own group.
    where: Tables 5 and 6
    figures: [fig6_distributions, separation_by_layer]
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
    figures: [fig8_group_dif_layers, separation_by_layer]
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
