# Kipf and Welling's GCN, under cross-entropy.
model:
  network: graph
  options: {layer: gcn}
  loss: kl
  monitor: accuracy
