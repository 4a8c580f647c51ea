# The GraphSAGE of Hamilton et al., under cross-entropy.
model:
  network: graph
  options: {layer: graphsage}
  weight_decay: 0.0027
  loss: kl
  monitor: accuracy
