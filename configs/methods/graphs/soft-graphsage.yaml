# The GraphSAGE of Hamilton et al., under the Sinkhorn loss.
model:
  network: graph
  options: {layer: graphsage}
  eta: 3
  monitor: accuracy
