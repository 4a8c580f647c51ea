# The ChebNet of Defferrard et al., under cross-entropy.
model:
  network: graph
  options: {layer: chebnet}
  weight_decay: 0.0042
  loss: kl
  monitor: accuracy
