# HyperGCN under the Sinkhorn loss.
model:
  network: hypergcn
  loss: sinkhorn
  eta: 17
