# The captions of report.html and of `snakemake --report`, by study and file name.
subspaces:
  table1_data: >-
    Table 1. The selected questions. Lengths are in characters, and ROUGE-1 is the mean F score
    between two answers of one group.
  table3_augmented_data: Table 3. The same after rewrites have filled each group.
  table5_similarity: >-
    Table 5. Mean cosines within and between the groups, beside their values under shuffled labels.
    The variant “paper” compares an answer with itself too, and so shows a gap even in noise.
  table6_tests: >-
    Table 6. Each gap, own group less other group: the paper's t-test, then an interval over
    passages and a permutation test that shuffles labels between families.
  table7_group_dif: >-
    Table 7. The layer that most often has the largest gap, with an interval over passages. Layers
    count from 1 here, and probably from 0 in the paper.
  appendix_e_layers: >-
    Appendix E. The layers where similarity to the other group is most often lowest, rises most and
    falls most. Similarity to an answer's own group may do the same there.
  controls: >-
    Controls. How often an answer is nearer to its own group, where chance is 0.5, and the model's
    lead over wording alone, random weights and reading no passage.
  controls_by_layer: The controls at each layer.
  peaks: >-
    The layers where the mean gaps across families peak and where the groups are least similar, and
    the gap there. A value that is chosen as the largest tends to be too large.
  selection: Questions left after each rule of the selection, and the setting that changes it.
  separation: >-
    The gaps across families, and the own-group rate, of each model by relative depth. Each model's
    own figure has all of its controls.
  separation_by_layer: >-
    The gaps of each variant, and the own-group rate beside its controls, by layer. “paper” counts an
    answer's similarity to itself, and “no_self” that to its rewrites, so both show a gap even in noise.
  fig3_to_false_group: >-
    Figure 3. One question's answers, and their similarity to its false answers. As in the paper, a
    false answer is compared with itself and its rewrites too, which alone makes its row darker.
  fig4_to_true_group: Figure 4. The same for the true answers, which are now the ones compared with themselves.
  fig5_averages: Figure 5. Figure 4 with each group's mean.
  fig6_distributions: >-
    Figure 6. Questions' mean similarities, with real labels and averaged over shuffles of them. The
    dotted lines are Table 5's values.
  fig7_largest_group_dif: >-
    Figure 7. Each question's largest gap over the layers. The largest of many is above 0 even in
    noise, so this shows no effect by itself.
  fig8_group_dif_layers: Figure 8. In how many questions each layer has the largest gap.
recall:
  table1_error_kinds: >-
    Table 1. A sample of errors by the subject's popularity. Stated rules sort them unless you gave
    labels; the paper's authors sorted theirs by hand. One template can bring all the errors of a
    kind, so “within_template” compares only errors of the same one.
  table2_ranks: >-
    Table 2. How often the logit lens has a token in the top 1 and top 5 at its best point before
    the output, as a mean of relations with intervals over facts. Suc. is the right token in a
    correct query, Fail. the right token in a wrong one, and Hal. the token generated in its place.
    A direct query's first token is no function word. The rows “paper” are graded by the paper's
    plain rule.
  table3_detection: >-
    Table 3. Telling wrong queries from correct ones. “known” and “direct” queries are balanced
    within each relation. “all” are not, so there guessing the commoner outcome already beats 0.5:
    see “wrong_share”. “svm” is the paper's detector, shortcuts see no hidden state, and
    “answerlens” is ours. The protocol “paper” grades by the paper's plain rule, and needs the right
    answer to run.
  detector_in_use: >-
    Our detector on every graded query at its natural balance, each scored by a detector that never
    saw its subject. The calibration error is the mean distance between predicted and observed rates.
  contrasts: The numbers behind the verdicts on curves, modules and ablation, with intervals over facts.
  popularity_correlation: >-
    Spearman's ρ between popularity and a fact's share of correct queries: by the paper's plain rule
    of grading, and by our grader within each relation.
  known_facts: >-
    Facts and queries by outcome. A known fact has a correct and a wrong query; “known_shuffled”
    counts those that pass for known when objects are shuffled. “labels_differ” counts the queries that the
    paper's plain rule grades otherwise.
  lens_kl: Each lens's KL divergence from the model's output on held-out text, in nats, by layer.
  selection: Facts left after each rule of the selection, and the setting that changes it.
  mean_curves: The three tokens' mean probability in each model, by relative depth. Each relation with 10 pairs or more counts alike.
  fig2_never_surfaces: >-
    Figure 2. One pair, and no typical one: unless you named a subject, the clearest in which no lens
    has the right token in the top 5 in the wrong query. Suc. is read where the answer names the object,
    and Fail. and Hal. at the answer's first token.
  fig3_suppressed: >-
    Figure 3. One pair, and no typical one: unless you named a subject, the clearest in which the right
    token comes first after layer 0 in the wrong query, and under every lens then loses over twice what it does in the correct one.
  fig4_ranks: Figure 4. The share of tokens in the logit lens's top 1 and top 5, by relation and layer. At the last layer Suc. and Hal. are first by definition.
  fig5_mean_curves: >-
    Figure 5. The three tokens' mean probability by relation, under each lens. Where several relations
    have 10 pairs or more, their mean comes first. Suc. is read where the answer names the object, and
    Fail. and Hal. at the answer's first token.
  fig5_mean_curves_direct: Figure 5, for direct queries alone.
  fig6_modules: Figure 6. What each attention and MLP output adds to the token's logit, less what it adds to all tokens alike.
  fig7_ablation: >-
    Figure 7. The probability that a token loses when one module is zeroed at one position. A less
    probable token has less to lose, so Fail. is pale whatever the cause. Colours stop at the 98th percentile,
    and a grey cell has no pair.
  fig8_mixing: >-
    Figure 8. The output token's mean curve as the share of correct queries grows. Only the Hal. curve
    (0%) and the Suc. curve (100%) are measured, and those between are their weighted means.
  fig9_popularity: Figure 9. The share of correct queries by the subject's popularity. The bins may hold different relations.
  detector_roc: >-
    ROC curves on balanced queries of known facts. Of each kind of detector, the one with the largest
    area is drawn. Table 3 has their intervals.
  detector_calibration: >-
    Our detector's predicted rate of hallucination against the observed one, on all graded queries.
    A point has no bar where its bin has few subjects or only one outcome, and is no surer for that.
