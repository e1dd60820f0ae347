# Repair by decoding, a part of the recall study. framework/declared.py explains each key.
text_columns: [decoder]

references:
  chuang2024:
    title: "DoLa: Decoding by Contrasting Layers Improves Factuality in Large Language Models"
    authors: ["Chuang, Yung-Sung", "Xie, Yujia", "Luo, Hongyin", "Kim, Yoon", "Glass, James",
      "He, Pengcheng"]
    year: 2024
    venue: International Conference on Learning Representations
    url: https://arxiv.org/abs/2309.03883

methods:
  repairing:
    table: repair
    text: >-
      To test repair, each decoder chose an answer's first token and the rest was greedy. The lens
      decoder was compared with DoLa [@chuang2024] at a fixed layer and with a ban on function words.
      Layers and weights were chosen on two thirds of the subjects, without the tested query's relation,
      and whole answers were graded on the other third.

labels:
  greedy: The likeliest token, as the model answers by itself.
  answerlens: Our method. That is the detector, or in repair the lens decoder.
  DoLa | dola: The plausible token that gains the most from one layer's logit lens to the output.
  no function words: The likeliest token that is no function word or punctuation. It is the control.
  less prior: >-
    The ban on function words, less what the lens predicts from the prompt's last token alone. It
    reads no inner layer.
  gated: The lens decoder where a probe expects greedy to be wrong, and greedy elsewhere.
  known elsewhere: Queries whose fact greedy gets right in another wording.
  errors removed: The answers fixed less those broken, as a share of greedy's errors.
  over greedy: The paired lead in accuracy over greedy decoding.
  over control: The paired lead in accuracy over the ban on function words.
  over control by relation: The same lead, with its interval over relations in place of subjects.
  over less prior: The paired lead in accuracy that reading an inner layer adds.
  weight: The share of a token's score that comes from the lens at the decoder's layer.
  prior: How much is taken off for what the prompt's last token alone predicts.

headlines:
  repair:
    table: repair
    row: {decoder: answerlens}
    text: >-
      On {tested:,.0f} queries of held-out subjects, decoding through the lens has an accuracy of
      {accuracy:.3f}. It fixes {fixed:,.0f} of greedy's answers and breaks {broken:,.0f}. Against a ban on function words, its accuracy {over_control:lead}:
      {over_control:+.3f}.
    rivals: {by: accuracy, name: "“{decoder}”"}
    claim: lens_repairs

figures:
  repair_gains: >-
    What each decoder fixes and breaks. Whole answers are graded, on held-out subjects and
    relations. Greedy's own outcomes choose the known facts, which leaves out those that a decoder
    can only break. In direct queries the ban on function words has next to nothing to change.
  repair_tuning: >-
    The choice of the decoders' layers. It shows how often the first token begins a right answer
    on the training subjects, with each layer's best weights, and so flatters the tuned decoders.
    A dot marks the choice.

tables:
  repair:
    caption: >-
      Repair by decoding. Each decoder chooses an answer's first token, and the whole answer is
      graded, on all queries of held-out subjects. “fixed” and “broken” are
      against greedy, and “over_control” is the lead over the ban on function words. Intervals are
      paired, over subjects.
    headline: [decoder, accuracy, fixed, broken, over_control, tested]
  repair_subsets:
    caption: >-
      Repair on parts of the queries. “known_elsewhere” are those whose fact greedy gets right in
      another wording, so that a query's own outcome plays no part in choosing it.
    headline: [queries, decoder, fixed, broken, errors_removed, over_control, tested]
  repair_settings: >-
    Each decoder's layer and weights. A numbered fold's were chosen without its relations, and
    decode its held-out queries. Those of “all” are stored for new prompts.

examples:
  repair_changes:
    caption: What the lens decoder fixed and broke. Each held-out query whose outcome it changed.
    files: ["{model}/answers.tsv", "{model}/repair/answers.tsv"]
    filters: [change]

claims:
  lens_repairs:
    claim: Decoding through the lens repairs wrong answers.
    figures: [repair_gains, repair_tuning]
    margins: {lead: 0.005, subjects: 30}
    paper: >-
      The paper proposes it and has no test. On known facts of held-out subjects and relations, the
      lens decoder fixes more of greedy's answers than it breaks.
    strict: >-
      On all held-out queries it is more accurate than greedy decoding and than the ban on function
      words, and it leads the ban in direct queries too. A lead that may be 0 and is surely under
      {lead} counts as none.
    needs: "{subjects} held-out subjects with known facts, and as many with direct queries"
