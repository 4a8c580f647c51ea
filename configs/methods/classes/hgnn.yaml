# HGNN, for classifying vertices under cross-entropy.
model:
  network: hgnn
  loss: kl
  hidden: 64
  monitor: accuracy
trainer:
  max_epochs: 100
