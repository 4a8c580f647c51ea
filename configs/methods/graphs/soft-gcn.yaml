# Kipf and Welling's GCN, under the Sinkhorn loss.
model:
  network: graph
  options: {layer: gcn}
  eta: 9
  monitor: accuracy
