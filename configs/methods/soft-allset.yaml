# AllSetTransformer, which the paper lacks. The last line was chosen on Cora's validation.
model:
  network: allset
  loss: sinkhorn
  eta: 19
  dropout: 0.1
