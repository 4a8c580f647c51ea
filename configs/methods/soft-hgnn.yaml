# HGNN, which ignores the links, under the Sinkhorn loss.
model:
  network: hgnn
  loss: sinkhorn
  eta: 20
