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
