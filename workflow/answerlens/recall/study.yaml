# What the study shows, in words. framework/declared.py explains each key.
title: Jiang et al. (2024), arXiv:2403.20009
paper_data: counterfact
terms: >-
  Suc. is the right token in a query that the model answers correctly, Fail. the right token in one
  that it gets wrong, and Hal. what it says instead. A direct query's answer starts with no word
  like “the” or “not”. A label-free detector is not told where the right answer stands. The paper's
  protocol grades by the paper's plain rule, except in ablation and the kinds of error.
text_columns: [fact, relation, relation_name, subject, object, objects, template, prompt, generation,
  tokens, first_text, named, paper_named, token_text, omitted, bin, category, group]

figures:
  fig2_never_surfaces: >-
    Figure 2. One pair, and no typical one: unless you named a subject, the clearest in which no
    lens has the right token in the top 5 in the wrong query. Suc. is read where the answer names
    the object, and Fail. and Hal. at the answer's first token.
  fig3_suppressed: >-
    Figure 3. One pair, and no typical one: unless you named a subject, the clearest in which the
    right token comes first after layer 0 in the wrong query, and under every lens then loses over
    twice what it does in the correct one.
  fig4_ranks: >-
    Figure 4. The share of tokens in the logit lens's top 1 and top 5, by relation and layer. At the
    last layer Suc. and Hal. are first by definition.
  fig5_mean_curves: >-
    Figure 5. The three tokens' mean probability by relation, under each lens. Where several
    relations have 10 pairs or more, their mean comes first. Suc. is read where the answer names the
    object, and Fail. and Hal. at the answer's first token.
  fig5_mean_curves_direct: Figure 5, for direct queries alone.
  fig6_modules: >-
    Figure 6. What each attention and MLP output adds to the token's logit, less what it adds to all
    tokens alike.
  fig7_ablation: >-
    Figure 7. The probability that a token loses when one module is zeroed at one position. A less
    probable token has less to lose, so Fail. is pale whatever the cause. Colours stop at the 98th
    percentile, and a grey cell has no pair.
  fig8_mixing: >-
    Figure 8. The output token's mean curve as the share of correct queries grows. Only the Hal.
    curve (0%) and the Suc. curve (100%) are measured, and those between are their weighted means.
  fig9_popularity: >-
    Figure 9. The share of correct queries by the subject's popularity. The bins may hold different
    relations.
  detector_roc: >-
    ROC curves on balanced queries of known facts. Of each kind of detector, the one with the
    largest area is drawn. Table 3 has their intervals.
  detector_calibration: >-
    Our detector's predicted rate of hallucination against the observed one, on all graded queries.
    A point has no bar where its bin has few subjects or only one outcome, and is no surer for that.

comparisons:
  mean_curves:
    caption: >-
      The three tokens' mean probability in each model, by relative depth. Each relation with 10
      pairs or more counts alike.
    part: "{model}/tables/mean_curves.tsv"

tables:
  table1_error_kinds: >-
    Table 1. A sample of errors by the subject's popularity. Stated rules sort them unless you gave
    labels; the paper's authors sorted theirs by hand. One template can bring all the errors of a
    kind, so “within_template” compares only errors of the same one.
  table2_ranks:
    caption: >-
      Table 2. How often the logit lens has a token in the top 1 and top 5 at its best point before
      the output, as a mean of relations with intervals over facts. Suc. is the right token in a
      correct query, Fail. the right token in a wrong one, and Hal. the token generated in its
      place. A direct query's first token is no function word. The rows “paper” are graded by the
      paper's plain rule.
    headline: [queries, kind, top1, top5, pairs, relations]
  table3_detection:
    caption: >-
      Table 3. Telling wrong queries from correct ones. “known” and “direct” queries are balanced
      within each relation. “all” are not, so there guessing the commoner outcome already beats 0.5:
      see “wrong_share”. “svm” is the paper's detector, shortcuts see no hidden state, and
      “answerlens” is ours. The protocol “paper” grades by the paper's plain rule, and needs the
      right answer to run.
    headline: [protocol, queries, detector, features, accuracy, auroc, wrong_share, tested]
  detector_in_use: >-
    Our detector on every graded query at its natural balance, each scored by a detector that never
    saw its subject. The calibration error is the mean distance between predicted and observed
    rates.
  contrasts: The numbers behind the verdicts on curves, modules and ablation, with intervals over facts.
  popularity_correlation: >-
    Spearman's ρ between popularity and a fact's share of correct queries: by the paper's plain rule
    of grading, and by our grader within each relation.
  known_facts: >-
    Facts and queries by outcome. A known fact has a correct and a wrong query; “known_shuffled”
    counts those that pass for known when objects are shuffled. “labels_differ” counts the queries
    that the paper's plain rule grades otherwise.
  lens_kl: Each lens's KL divergence from the model's output on held-out text, in nats, by layer.
  selection:
    caption: Facts left after each rule of the selection, and the setting that changes it.
    per_model: false
  left_out: {caption: The rows that could not be read., per_model: false, shown: false}

omissions:
  same_token: >-
    {model}: of the “{queries}” pairs, {same_token:.0f} whose Fail. and Hal. tokens are equal.
  omitted: >-
    {model}: from Table 2's “{queries}” rows, relations with under 10 pairs: {omitted}.
  filtered: >-
    {model}: {filtered} queries that are neither clearly right nor wrong.
  labels_differ: >-
    {model}: the paper's plain rule grades {labels_differ} of {queries} queries otherwise. Its
    labels are used only under the paper's protocol.
  no_popularity: >-
    {model}: from the results on popularity, {no_popularity:.0f} facts whose subject's is not known.
total_rows: {relation: all}

claims:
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
