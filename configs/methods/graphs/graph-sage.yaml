# GraphSAGE layers with a readout, to classify whole graphs.
model:
  network: readout
  options: {layer: graphsage, readout: sum}
  hidden: 32
  loss: kl
  monitor: accuracy
trainer:
  max_epochs: 60
