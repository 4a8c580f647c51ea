# The GAT of Veličković et al., under cross-entropy.
model:
  network: graph
  options: {layer: gat, input_dropout: 0.6}
  hidden: 8
  dropout: 0.6
  lr: 0.005
  weight_decay: 4.5e-4
  loss: kl
  monitor: accuracy
