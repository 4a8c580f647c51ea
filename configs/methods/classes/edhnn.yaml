# ED-HNN, for classifying vertices under cross-entropy. The options are as in its authors' code.
model:
  network: edhnn
  options: {input_dropout: 0.5, restart: 0, plain_means: true}
  loss: kl
  hidden: 64
  monitor: accuracy
trainer:
  max_epochs: 100
