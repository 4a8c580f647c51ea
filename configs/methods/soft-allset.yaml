# AllSetTransformer under the Sinkhorn loss. Not in the paper.
model:
  network: allset
  loss: sinkhorn
  eta: 19
