format: 1
method: mix-dhn
data:
  dataset: cora
trainer:
  check_val_every_n_epoch: 5
trials: 15
redraws: 3
space:
  model.lr: {low: 0.003, high: 0.1, log: true}
  model.shrinkage: {low: 0.03, high: 30, log: true}
  model.hidden: [16, 32, 64]
  # These are tuned only on a project, and there only if its names and encoder give them an effect.
  model.names.weight: {low: 0.5, high: 4, log: true}
  model.names.weight_of_words: {low: 0.3, high: 3, log: true}
  model.names.weight_spread: {low: 0.1, high: 1, log: true}
  model.names.network_weight: {low: 0.05, high: 0.8, log: true}
  model.names.embeddings_spread: {low: 0.5, high: 6, log: true}
  model.names.words_spread: {low: 0.3, high: 4, log: true}
  model.names.neighbours: {low: 0, high: 1.5}
  model.names.restart: {low: 0.1, high: 0.9}
  model.names.favour: {low: 1, high: 16, log: true}
