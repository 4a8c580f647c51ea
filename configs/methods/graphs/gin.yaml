# The GIN of Xu et al. with a readout, to classify whole graphs.
model:
  network: readout
  options: {layer: gin, readout: sum}
  hidden: 32
  loss: kl
  monitor: accuracy
trainer:
  max_epochs: 60
