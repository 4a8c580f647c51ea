# The paper's method: DHN under the Sinkhorn loss.
model:
  network: dhn
  loss: sinkhorn
  eta: 19
