format: 1
method: allset
also_for: [edhnn, unigcnii]
data:
  dataset: cocitation-cora
trainer:
  check_val_every_n_epoch: 2
trials: 15
redraws: 3
space:
  model.lr: {low: 0.001, high: 0.05, log: true}
  model.weight_decay: {low: 1.0e-6, high: 0.005, log: true}
  model.hidden: [64, 128, 256]
  model.dropout: {low: 0.1, high: 0.8}
  model.options.input_dropout: {low: 0, high: 0.8}
