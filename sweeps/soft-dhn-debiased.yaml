format: 1
method: soft-dhn-debiased
data:
  dataset: cora
trainer:
  check_val_every_n_epoch: 5
trials: 15
redraws: 3
space:
  model.lr: {low: 0.003, high: 0.1, log: true}
  model.weight_decay: {low: 1.0e-5, high: 0.01, log: true}
  model.hidden: [16, 32, 64]
  model.epsilon: {low: 1, high: 1000, log: true}
