# Hypergraph attention under the Sinkhorn loss.
model:
  network: hyper-atten
  loss: sinkhorn
  eta: 19
