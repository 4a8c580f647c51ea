# DHGCN, which follows links between members, under the Sinkhorn loss.
model:
  network: dhgcn
  loss: sinkhorn
  eta: 19
