# The ChebNet of Defferrard et al., under the Sinkhorn loss.
model:
  network: graph
  options: {layer: chebnet}
  eta: 3
  monitor: accuracy
