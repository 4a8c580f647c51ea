# The GraphSAGE of Hamilton et al., under the Sinkhorn loss.
model:
  network: graph
  options: {layer: graphsage}
  eta: 35
  monitor: accuracy
