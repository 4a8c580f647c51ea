# HGNN, which ignores the links, under the KL loss.
model:
  network: hgnn
  loss: kl
