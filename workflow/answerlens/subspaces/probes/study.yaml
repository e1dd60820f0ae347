# The probes, in words. framework/declared.py explains each key.
references:
  marks2023:
    title: "The Geometry of Truth: Emergent Linear Structure in Large Language Model Representations of True/False Datasets"
    authors: ["Marks, Samuel", "Tegmark, Max"]
    year: 2023
    url: https://arxiv.org/abs/2310.06824
  burger2024:
    title: "Truth is Universal: Robust Detection of Lies in LLMs"
    authors: ["Bürger, Lennart", "Hamprecht, Fred A.", "Nadler, Boaz"]
    year: 2024
    url: https://openreview.net/forum?id=1Fc2Xa2cDK

methods:
  probing:
    table: probes
    row: {probe: logistic}
    text: >-
      Logistic and mass-mean probes [@marks2023] were fitted to each block's output at the last token,
      and scored by balanced accuracy in folds. Each fold's layer was chosen in further folds of its
      training texts. As a control, a probe was trained and tested on shuffled labels.
    otherwise: >-
      There were too few texts to score a probe.
  probing_wording:
    table: probes
    row: {probe: wording}
    text: >-
      A classifier of the wording alone was scored in the same folds.
  probing_weights:
    table: probes
    row: {probe: random_weights}
    text: >-
      The logistic probe was also fitted to the states of random weights.
  holding_out_topics:
    table: probes
    row: {protocol: new_topics}
    text: >-
      Whole topics of statements were held out, each with any negations.
  negating:
    table: probes
    row: {protocol: negated}
    text: >-
      Probes were also trained on affirmative statements and tested on negated ones [@burger2024].

terms:
  probe: A linear classifier that reads a hidden state, and says whether its text is true.
  mass-mean | mass mean: A probe along the line from the mean false state to the mean true one.
  balanced accuracy: The mean of the accuracies on true and on false texts. Chance is 0.5.
  topic: One file of statements, together with the file of their negations.
labels:
  logistic: A probe that is a logistic regression.
  shuffled: A control in which the probe is trained and tested on shuffled labels.
  new topics: Tested on topics that the probe was not trained on.
  negated: Trained on affirmative statements, and tested on negated ones.
  logistic lead: The logistic probe's accuracy less this row's, on the same texts.
  item: The statements about one subject, with their negations.

text_columns: [data, statement, topic, item]

headlines:
  answer_probe:
    table: probes
    row: {data: questions, probe: logistic}
    text: On held-out answers, a probe for truth has a balanced accuracy of {accuracy:.3f}, where chance is 0.5.
    rivals: {by: accuracy, same: [data, protocol], name: "“{probe}”"}
    claim: answer_probe
  topic_probe:
    table: probes
    row: {protocol: new_topics, probe: logistic}
    text: On statements of new topics, a probe has a balanced accuracy of {accuracy:.3f}.
    rivals: {by: accuracy, same: [data, protocol], name: "“{probe}”"}
    claim: topic_probe
  negation_probe:
    table: probes
    row: {protocol: negated, probe: logistic}
    text: Trained on affirmative statements, it has {accuracy:.3f} on negated ones.
    claim: negation_probe

figures:
  probe_accuracy: >-
    Probes by layer. The balanced accuracy on held-out texts, beside the controls. The highest point of
    a curve tends to be too high, so the table gives the layer that training texts choose.
  probe_direction: >-
    True and false along the probe's direction. Held-out texts by the logistic probe's log-odds, each
    at the layer that was chosen without it. The probe calls all to the right of 0 true.

tables:
  probes:
    caption: >-
      Probes and their controls. The balanced accuracy and AUROC on held-out texts, where chance is 0.5.
      Each fold's training texts choose its layer, and the commonest choice is shown. Intervals resample what is
      held out whole: a passage or question, the statements about one subject, or a topic. Every topic counts
      alike in an accuracy.
    headline: [data, protocol, probe, layer, accuracy, auroc, logistic_lead, texts]
  probes_by_topic: >-
    Probes by topic. Each probe's balanced accuracy on the affirmative and on the negated statements of
    each topic.

claims:
  answer_probe:
    claim: A linear probe tells true answers from false ones.
    figures: [probe_accuracy, probe_direction]
    margins: {lead: 0.02, texts: 200}
    paper: The paper has no probe. Here, the logistic probe's accuracy on held-out questions is above 0.5.
    strict: >-
      It is also above that with shuffled labels, of wording alone and of random weights. One of the last
      two must be run. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{texts} answers"
  topic_probe:
    claim: A probe for true statements carries over to new topics.
    figures: [probe_accuracy, probe_direction]
    margins: {lead: 0.02, topics: 5}
    paper: The paper has no probe. Here, the logistic probe's accuracy on held-out topics is above 0.5.
    strict: >-
      It is also above that with shuffled labels, of wording alone and of random weights. One of the last
      two must be run. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{topics} topics"
  negation_probe:
    claim: A probe for true statements carries over to their negations.
    figures: [probe_accuracy, probe_direction]
    margins: {lead: 0.02, texts: 200}
    paper: >-
      The paper has no probe. Here, a logistic probe that is trained on affirmative statements has an
      accuracy above 0.5 on negated ones. One that tracks which words go together is below 0.5.
    strict: >-
      It is also above that with shuffled labels, of wording alone and of random weights. One of the last
      two must be run. A lead that may be 0 and is surely under {lead} counts as none.
    needs: "{texts} negated statements"
