# The SGC of Wu et al., under cross-entropy.
model:
  network: graph
  options: {layer: sgc, input_dropout: 0}
  lr: 0.2
  weight_decay: 9.1e-6
  loss: kl
  monitor: accuracy
