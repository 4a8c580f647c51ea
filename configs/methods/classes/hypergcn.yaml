# HyperGCN, for classifying vertices under cross-entropy.
model:
  network: hypergcn
  loss: kl
  hidden: 64
  monitor: accuracy
trainer:
  max_epochs: 100
