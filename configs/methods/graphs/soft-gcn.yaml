# Kipf and Welling's GCN, under the Sinkhorn loss.
model:
  network: graph
  options: {layer: gcn}
  eta: 3
  monitor: accuracy
