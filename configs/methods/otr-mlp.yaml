# OT-MLP with the smoothness penalty.
model:
  network: mlp
  loss: sinkhorn
  eta: 25
  smoothness: 0.005
