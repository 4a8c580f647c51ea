# HNHN under the Sinkhorn loss.
model:
  network: hnhn
  loss: sinkhorn
  eta: 17
