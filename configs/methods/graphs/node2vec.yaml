# node2vec, then a linear model.
model:
  network: embedding
  options: {kind: walks, p: 1, q: 0.5}
  hidden: 128
  loss: kl
  monitor: accuracy
  lr: 0.05
  weight_decay: 0.001
