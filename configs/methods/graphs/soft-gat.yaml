# The GAT of Veličković et al., under the Sinkhorn loss.
model:
  network: graph
  options: {layer: gat, input_dropout: 0.6}
  hidden: 8
  dropout: 0.6
  lr: 0.005
  eta: 9
  monitor: accuracy
