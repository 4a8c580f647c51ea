# The GraphSAGE of Hamilton et al., under cross-entropy.
model:
  network: graph
  options: {layer: graphsage}
  loss: kl
  monitor: accuracy
