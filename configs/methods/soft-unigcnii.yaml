# UniGCNII, which the paper lacks. The last line was chosen on Cora's validation.
model:
  network: unigcnii
  loss: sinkhorn
  eta: 19
  hidden: 64
