# UniGCNII under the Sinkhorn loss. Not in the paper.
model:
  network: unigcnii
  loss: sinkhorn
  eta: 19
