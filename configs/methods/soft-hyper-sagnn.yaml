# Hyper-SAGNN under the Sinkhorn loss.
model:
  network: hyper-sagnn
  loss: sinkhorn
  eta: 19
