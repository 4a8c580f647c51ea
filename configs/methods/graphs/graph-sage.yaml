# GraphSAGE layers with a readout, to classify whole graphs.
model:
  network: readout
  options: {layer: graphsage, readout: sum}
  hidden: 32
  loss: kl
  monitor: mse_x100  # accuracy on a few validation graphs is too coarse to pick an epoch
data:
  batch_size: 32
trainer:
  max_epochs: 100
