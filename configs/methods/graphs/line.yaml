# LINE, then a linear model.
model:
  network: embedding
  options: {kind: line}
  hidden: 128
  loss: kl
  monitor: accuracy
  lr: 0.05
  weight_decay: 0.001
