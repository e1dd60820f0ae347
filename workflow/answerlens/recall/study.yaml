# What the study shows, in words. framework/declared.py explains each key.
title: What happens inside a model that gets wrong a fact it knows?
question: >-
  Each fact is asked in several wordings. Where one query is answered correctly and another wrongly,
  the model knows the fact and still hallucinates. A lens then follows the right and the wrong token
  through the layers, and a detector tries to tell the two cases apart.
paper: jiang2024
paper_data: counterfact

references:
  jiang2024:
    title: On Large Language Models' Hallucination with Regard to Known Facts
    authors: ["Jiang, Che", "Qi, Biqing", "Hong, Xiangyu", "Fu, Dayuan", "Cheng, Yang",
      "Meng, Fandong", "Yu, Mo", "Zhou, Bowen", "Zhou, Jie"]
    year: 2024
    url: https://arxiv.org/abs/2403.20009
  belrose2023:
    title: Eliciting Latent Predictions from Transformers with the Tuned Lens
    authors: ["Belrose, Nora", "Furman, Zach", "Smith, Logan", "Halawi, Danny", "Ostrovsky, Igor",
      "McKinney, Lev", "Biderman, Stella", "Steinhardt, Jacob"]
    year: 2023
    url: https://arxiv.org/abs/2303.08112
  counterfact:
    title: Locating and Editing Factual Associations in GPT
    authors: ["Meng, Kevin", "Bau, David", "Andonian, Alex", "Belinkov, Yonatan"]
    year: 2022
    venue: Advances in Neural Information Processing Systems
    url: https://arxiv.org/abs/2202.05262
  wikitext:
    title: Pointer Sentinel Mixture Models
    authors: ["Merity, Stephen", "Xiong, Caiming", "Bradbury, James", "Socher, Richard"]
    year: 2016
    url: https://arxiv.org/abs/1609.07843

methods:
  asking:
    table: known_facts
    text: >-
      The recall study follows @jiang2024. Each fact was asked in each of its wordings, and the greedy
      continuation was graded by rule.
  pairing:
    table: contrasts
    row: {queries: known, contrast: surfacing_correct}
    text: >-
      Each wrong query of a known fact was paired with a correct one, and their tokens were followed
      with the logit lens.
    otherwise: >-
      There were no pairs of a wrong and a correct query to compare.
  tuning_lenses:
    table: lens_kl
    text: >-
      Models with a tuned lens were also read with that, after @belrose2023.
  ablating:
    table: contrasts
    row: {contrast: subject_effect}
    text: >-
      Single attention and MLP outputs were zeroed in up to {ablation_pairs} pairs.
  detecting:
    table: table3_detection
    row: {protocol: label_free}
    text: >-
      Wrong queries were detected with the paper's linear support vector machine on lens curves, and
      with our detector, which is boosted trees on lens curves and the generated token. The controls
      were a probe on one hidden state, and shortcuts that see only the token, its probability or the
      template. The strict tests kept each subject in one fold.
    otherwise: >-
      There were too few correct or wrong queries to score a detector.

terms:
  Suc. | suc: The right token, in a query that the model answers correctly.
  Fail. | fail: The right token, in a query that the model gets wrong.
  Hal. | hal: The token that the model says instead, in a query that it gets wrong.
  query: One wording of a fact, such as “The capital of Peru is”.
  relation: A kind of fact, such as “capital”. Each has several templates.
  template: A wording with a gap for the subject.
  subject: What a fact is about, such as Peru. Its object is the answer, Lima.
  known fact: A fact with both a correct and a wrong query.
  pair: A wrong query, and a correct one of the same fact.
  direct: A direct query's answer starts with no function word, such as “the” or “not”.
  surface | surfacing: To come first under a lens at some point before the output.
  decoy: Another fact's object, followed in the wrong query. It shows what chance gives.
  MLP: The half of a block that works on each token alone. Attention is the other half.
  ablation | ablated: Setting one module's output to zero, to see what the answer loses.
  svm: The paper's detector, a linear support vector machine on a token's lens curve.
  shortcut: A detector that sees no hidden state, only the token, its probability or the template.
  Cramér's V | cramers v: How strongly two ways of sorting go together, from 0 to 1.
  Spearman's ρ: The correlation of two rankings, from −1 to 1.
  KL divergence: How far a lens's prediction is from the model's output. Less is nearer.
labels:
  paper: >-
    The paper's protocol. It grades by the paper's plain rule, and its detector is told where the right
    answer stands.
  label free: The detector is not told where the right answer stands, and is tested on new subjects.
  new relations: Label free, and tested on relations that it was not trained on.
  known: Of facts that have both a correct and a wrong query.
  correct at step0: The right token at the very start of the correct query's answer, where Fail. is read too.
  top1: The share of tokens that come first, at the layer where that share is largest.
  top5: The same for the first five.
  top1 ratio: The share that comes first, over that of Suc.
  both: The logit and the tuned lens together.
  curves token: "Our detector's features: lens curves, and what the generated token is."
  final probability: Only the generated token's probability.
  token: Only which token was generated.
  token template: The generated token and the template.
  over svm: The paired lead in accuracy over the best other svm.
  over shortcut: The paired lead in accuracy over the best other shortcut.
  incorrect: An error that names another entity of the right kind.
  uncertain: An error that hedges.
  irrelevant: An error that names no entity of the right kind.
  within template: Cramér's V among errors of one template, as a template can bring its own kind of error.
  within relation: Spearman's ρ with ranks taken within each relation.
  known shuffled: The facts that pass for known when their objects are shuffled.
  labels differ: The queries that the paper's plain rule grades otherwise than ours.
  surfacing correct: The share of correct queries in which the right token surfaces at step 0.
  surfacing ratio: How often the right token surfaces, in the wrong query over the correct one.
  rise ratio: The largest rise in a block of the second half, Hal. over Suc.
  surfacing ratio other lens: The surfacing ratio under the lens that the paper does not use for it.
  rise ratio other lens: The rise ratio under the lens that the paper does not use for it.
  late mlp fail: What the last quarter's MLPs add to the Fail. token's logit.
  late mlp difference: What the last quarter's MLPs add to Fail., less what they add to Suc.
  subject effect: The probability lost by ablation at the subject, Suc. less Hal.
  subject effect relative: The subject effect, as shares of each token's clean probability.

text_columns: [fact, relation, relation_name, subject, object, objects, template, prompt, generation,
  tokens, first_text, named, paper_named, token_text, omitted, bin, category, group]

headlines:
  known:
    table: known_facts
    row: {relation: all}
    text: >-
      The model answers {correct} of {queries} queries correctly. Of {facts} facts, it gets {known} right
      in one wording and wrong in another.
  detector:
    table: table3_detection
    row: {protocol: label_free, queries: all, detector: answerlens}
    text: >-
      On all {tested} graded queries, our detector of wrong ones has an accuracy of
      {accuracy:.3f} and an AUROC of {auroc:.3f}. In accuracy, against the paper's svm it
      {over_svm:lead}: {over_svm:+.3f}. Against the best shortcut it {over_shortcut:lead}: {over_shortcut:+.3f}.
    rivals: {by: auroc, same: [protocol, queries], name: "{detector} on “{features}”"}
  balanced:
    table: table3_detection
    row: {protocol: label_free, queries: known, detector: answerlens}
    text: >-
      On known facts alone, with as many wrong queries as correct ones, its accuracy is
      {accuracy:.3f}, and against the best shortcut it {over_shortcut:lead}: {over_shortcut:+.3f}.
    rivals: {by: accuracy, same: [protocol, queries], name: "{detector} on “{features}”"}

figures:
  fig2_never_surfaces: >-
    Figure 2: A right token that never surfaces. One pair, and no typical one: unless you named a
    subject, the clearest in which no lens has the right token in the top 5 in the wrong query. Suc. is
    read where the answer names the object, and Fail. and Hal. at the answer's first token.
  fig3_suppressed: >-
    Figure 3: A right token that is suppressed. One pair, and no typical one: unless you named a
    subject, the clearest in which the right token comes first after layer 0 in the wrong query, and
    under every lens then loses over twice what it does in the correct one.
  fig4_ranks: >-
    Figure 4: Ranks by relation and layer. The share of tokens in the logit lens's top 1 and top 5. At
    the last layer Suc. and Hal. are first by definition.
  fig5_mean_curves: >-
    Figure 5: Mean curves. The three tokens' mean probability by relation, under each lens. Where
    several relations have 10 pairs or more, their mean comes first. Suc. is read where the answer names
    the object, and Fail. and Hal. at the answer's first token.
  fig5_mean_curves_direct: "Figure 5b: Mean curves of direct queries. The same for direct queries alone."
  fig6_modules: >-
    Figure 6: What each module adds. What each attention and MLP output adds to the token's logit, less
    what it adds to all tokens alike. The pairs come from our grader. The paper's test grades by the
    paper's plain rule, so it may count a few more or fewer.
  fig7_ablation: >-
    Figure 7: Ablation. The probability that a token loses when one module is zeroed at one position. A
    less probable token has less to lose, so Fail. is pale whatever the cause. All models share one
    logarithmic colour scale, and a grey cell has no pair.
  fig8_mixing: >-
    Figure 8: From wrong to correct. The output token's mean curve as the share of correct queries
    grows. Only the Hal. curve (0%) and the Suc. curve (100%) are measured, and those between are their
    weighted means.
  fig9_popularity: >-
    Figure 9: Popularity. The share of correct queries by the subject's popularity. The bins may hold
    different relations.
  detector_roc: >-
    ROC curves. Of each kind of detector, the one with the largest AUROC is drawn, on balanced queries of
    known facts. Table 3 has their intervals.
  detector_calibration: >-
    Calibration. Our detector's predicted rate of hallucination against the observed one, on all graded
    queries. A point has no bar where its bin has few subjects or only one outcome, and is no surer for that.

comparisons:
  mean_curves:
    caption: >-
      Mean curves of all models. The three tokens' mean probability by relative depth. Each relation
      with 10 pairs or more counts alike.
    part: "{model}/tables/mean_curves.tsv"

tables:
  table1_error_kinds: >-
    Table 1: Kinds of error. A sample of errors by the subject's popularity. Stated rules sort them
    unless you gave labels; the paper's authors sorted theirs by hand.
  table2_ranks:
    caption: >-
      Table 2: How often a token surfaces. The share that the logit lens has in the top 1 and top 5 at
      its best point before the output, as a mean of relations with intervals over facts. Suc. is the
      right token in a correct query, Fail. the right token in a wrong one, and Hal. the token generated
      in its place. The rows “paper” are graded by the paper's plain rule.
    headline: [queries, kind, top1, top5, pairs, relations]
  table3_detection:
    caption: >-
      Table 3: Detection. Telling wrong queries from correct ones. “known” and “direct” queries are
      balanced within each relation. “all” are not, so there guessing the commoner outcome already beats
      0.5: see “wrong share”. The svm is the paper's detector, shortcuts see no hidden state, and
      “answerlens” is ours. The protocol “paper” needs the right answer to run.
    headline: [protocol, queries, detector, features, accuracy, auroc, over_svm, over_shortcut,
      wrong_share, tested]
  detector_in_use: >-
    Our detector in use. Every graded query at its natural balance, each scored by a detector that never
    saw its subject. Each fold's scores are first turned into probabilities, with a calibration from the
    other folds. So accuracy and AUROC differ a little from those of the raw scores in Table 3 and the summary.
  contrasts: Contrasts of tokens. One number for each observation on curves, modules and ablation, with intervals over facts.
  popularity_correlation: >-
    Popularity and errors. Spearman's ρ between popularity and a fact's share of correct queries: by the
    paper's plain rule of grading, and by our grader within each relation.
  known_facts: Facts and queries by outcome. The columns that start with paper count by the paper's plain rule.
  lens_kl: How good the lenses are. Each one's KL divergence from the model's output on held-out text, in nats.
  selection:
    caption: Selection. The facts left after each rule, and the setting that changes it.
    per_model: false
  left_out: {caption: The rows that could not be read., per_model: false, shown: false}

examples:
  queries:
    caption: >-
      What the model said. Each query with its greedy continuation. The scores come from detectors that
      never saw the subject.
    files: ["{model}/answers.tsv", "{model}/scores.tsv"]
    filters: [outcome, relation, known fact]

omissions:
  same_token: >-
    {model}: of the “{queries}” pairs, {same_token:.0f} whose Fail. and Hal. tokens are equal.
  omitted: >-
    {model}: from Table 2's “{queries}” rows, relations with under 10 pairs: {omitted}.
  filtered: >-
    {model}: {filtered:query that is|queries that are} neither clearly right nor wrong.
  labels_differ: >-
    {model}: the paper's plain rule grades {labels_differ} of {queries} queries otherwise. Its
    labels are used only under the paper's protocol.
  no_popularity: >-
    {model}: from the results on popularity, {no_popularity:fact|facts} whose subject's is not known.
total_rows: {relation: all}

claims:
  surfacing:
    claim: On a wrong answer, the right token surfaces far less often.
    where: Table 2
    figures: [fig4_ranks]
    margins: {ratio: 0.5, pairs: 30, surfaced: 10}
    paper: Under the logit lens, the Fail. token's share in the top 1 is under {ratio} times the Suc. token's.
    strict: >-
      In direct pairs it comes first before the output under {ratio} times as often as the same object
      does at step 0 of the correct query.
    needs: "{pairs} direct pairs, {surfaced} of them surfacing in the correct query, and a relation with 10 pairs"
  late_mlp:
    claim: MLPs suppress the right token late.
    where: Figure 6
    figures: [fig6_modules]
    margins: {logit: 0.1, pairs: 30}
    paper: >-
      What the MLPs of the last quarter of the layers add to the Fail. token's logit, beside the mean
      token's, is below 0. A drop that may be 0 and is surely under {logit} counts as none.
    strict: In direct pairs it is below 0, and below what they add to the Suc. token's.
    needs: "{pairs} direct pairs"
  subject:
    claim: The subject's tokens matter less to a failed recall.
    where: Figure 7
    figures: [fig7_ablation]
    margins: {share: 0.01, pairs: 30}
    paper: Zeroing a module at the subject, in the first half of the layers, costs the Suc. token more probability than the Hal. token.
    strict: The same as shares of each token's clean probability. A difference that may be 0 and is surely under {share} counts as none.
    needs: "{pairs} ablated pairs"
  abrupt_rise:
    claim: Right tokens rise abruptly in the middle-to-late layers, and wrong ones do not.
    where: Figures 5 and 8
    figures: [fig5_mean_curves, fig5_mean_curves_direct, fig8_mixing]
    margins: {ratio: 0.5, pairs: 30}
    paper: >-
      The Hal. token's largest rise within one block of the second half, the last block aside, is
      under {ratio} times the Suc. token's. It is read with the tuned lens, as in the paper, where there is one.
    strict: The same in direct pairs.
    needs: "{pairs} direct pairs"
  detection:
    claim: The best lens features detect hallucination at over 80%.
    where: Table 3
    figures: [detector_roc]
    margins: {accuracy: 0.8, lead: 0.005, queries: 200}
    paper: The best svm's accuracy is above {accuracy} under the paper's protocol.
    strict: >-
      The same when the right answer does not choose the position and no subject is on both sides of
      a split. It also beats every shortcut that sees no hidden state. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{queries} balanced queries"
  both_lenses:
    claim: Both lenses together usually do best.
    where: Table 3
    figures: [detector_roc]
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
    figures: [fig9_popularity]
    margins: {correlation: 0.3, facts: 200}
    paper: Spearman's ρ between popularity and a fact's share of correct queries lies within ±{correlation}.
    strict: The same with ranks taken within each relation.
    needs: "{facts} facts"
