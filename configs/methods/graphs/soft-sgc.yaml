# The SGC of Wu et al., under the Sinkhorn loss.
model:
  network: graph
  options: {layer: sgc, input_dropout: 0}
  lr: 0.2
  weight_decay: 2.0e-5
  eta: 9
  monitor: accuracy
