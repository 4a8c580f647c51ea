# AllSetTransformer, for classifying vertices under cross-entropy. The options are as in its authors' code.
model:
  network: allset
  options: {input_dropout: 0.2}
  loss: kl
  hidden: 64
  monitor: accuracy
trainer:
  max_epochs: 100
