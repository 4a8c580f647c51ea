# An MLP on the vertex features, under the Sinkhorn loss.
model:
  network: mlp
  loss: sinkhorn
  eta: 31
