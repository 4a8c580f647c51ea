# HNHN, for classifying vertices under cross-entropy.
model:
  network: hnhn
  loss: kl
  hidden: 64
  monitor: accuracy
trainer:
  max_epochs: 100
