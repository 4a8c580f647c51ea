# An MLP, for classifying vertices under cross-entropy.
model:
  network: mlp
  loss: kl
  hidden: 64
  monitor: accuracy
trainer:
  max_epochs: 100
