# Training the weak layers, in words. framework/declared.py explains each key.
methods:
  training_layers:
    table: layer_training
    text: >-
      A LoRA was trained to prefer true answers to false ones, on the consecutive layers that the
      paper's criteria picked on the training questions, at rank {train_layers.rank}. A KL penalty on
      general text held it near the untrained model. Controls had the
      same sum of ranks and the same steps, on the first, the last, random and all layers. Each chose
      its learning rate on validation questions, and the number of seeds was {train_layers.seeds}.
      Questions that share a passage were held out together, and intervals cover both that sample and
      the seeds.

terms:
  weak layers: The consecutive layers that the paper's criteria pick most often.
  LoRA: A small change of low rank to a layer's weights, which is trained while they stay as they are.
labels:
  over none: The accuracy less that of the untrained model, on the same questions.
  over random: The accuracy less that after training random layers, on the same questions.
  over all: The accuracy less that after training all layers, on the same questions.
  text loss: The cross-entropy on general text, in nats a token. Lower is better.
  text loss rise: The text loss less that of the untrained model.
  drift: The KL divergence from the untrained model on general text, in nats a token.
  layer list: The layers that were trained, counted from 1. Seeds that differ are parted by semicolons.
  votes: The mean of the shares with which the two criteria pick the layer.

text_columns: [layer_list]

headlines:
  weak_layers:
    table: layer_training
    row: {layers: weak}
    text: >-
      After training its weak layers, the model prefers the true answer at a rate of {accuracy:.3f}, a
      change of {over_none:+.3f}. Beside training random layers, that {over_random:lead}: {over_random:+.3f}.
    rivals: {by: accuracy, name: "“{layers}”"}
    claim: weak_training

figures:
  trained_layers: >-
    Training the weak layers, beside others. How often a true answer is likelier than a false one in
    held-out questions, with a ring for each seed. Then the paired lead over random layers, and what
    training costs on general text.

tables:
  layer_training:
    caption: >-
      Training the weak layers. The accuracy is how often a true answer is likelier than a false one, by
      mean log-probability, in held-out questions. Intervals cover both the held-out sample and the seeds.
    headline: [layers, accuracy, over_none, over_random, text_loss_rise, questions]
  trainings: Each training. Its held-out accuracy and its loss on general text.
  learning_rates: >-
    The search for a learning rate. The first seed's accuracy and loss on the validation questions. A rate
    whose drift is above 0.1 is passed over. If the
    chosen rate is the lowest or the highest, a better one may lie beyond.
  weak_layers: >-
    The choice of weak layers. How often each of the paper's criteria picks each layer on the training
    questions.

claims:
  weak_training:
    claim: Training the weak layers helps more than training random ones.
    figures: [trained_layers]
    margins: {lead: 0.01, harm: 0.2, questions: 50, seeds: 3}
    paper: >-
      The paper proposes this, and does not try it. Here, training the weak layers raises the held-out
      accuracy, and the loss on general text by under {harm} nats a token.
    strict: >-
      It does so more than training as many random layers. A lead that may be 0 and is surely under {lead}
      counts as none.
    needs: "{questions} held-out questions and {seeds} seeds"
