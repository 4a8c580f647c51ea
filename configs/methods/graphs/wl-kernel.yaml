# The Weisfeiler–Lehman subtree kernel, to classify whole graphs.
model:
  network: wl-kernel
  loss: kl
  monitor: accuracy
  lr: 0.1
  weight_decay: 1.0e-4
trainer:
  max_epochs: 100
