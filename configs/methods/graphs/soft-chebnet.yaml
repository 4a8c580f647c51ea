# The ChebNet of Defferrard et al., under the Sinkhorn loss.
model:
  network: graph
  options: {layer: chebnet}
  eta: 1.44
  monitor: accuracy
