# ED-HNN under the Sinkhorn loss. Not in the paper.
model:
  network: edhnn
  loss: sinkhorn
  eta: 19
