# An MLP on the vertex features, under the KL loss.
model:
  network: mlp
  loss: kl
