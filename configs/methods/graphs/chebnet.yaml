# The ChebNet of Defferrard et al., under cross-entropy.
model:
  network: graph
  options: {layer: chebnet}
  loss: kl
  monitor: accuracy
