# The Weisfeiler–Lehman subtree kernel, to classify whole graphs.
# The rate and the weight decay are from the validation graphs of MUTAG.
model:
  network: wl-kernel
  loss: kl
  monitor: mse_x100  # accuracy on a few validation graphs is too coarse to pick an epoch
  lr: 0.2
  weight_decay: 1.0e-4
trainer:
  max_epochs: 200
