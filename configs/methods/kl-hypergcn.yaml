# HyperGCN under the KL loss.
model:
  network: hypergcn
  loss: kl
