# Each method's best trial, to three digits, from:
#   softdhn benchmark tuned-per-split --methods all --splits 1
format: 1
description: >-
  Settings tuned on Cora's split 0. Its validation vertices are other splits' test vertices, so
  the figures for Cora are optimistic.
datasets: [cora]
options:
  trainer.check_val_every_n_epoch: 5
methods:
  prior: {}
  propagation:
    model: {options.steps: 10, options.restart: 0.1, options.link_share: 0.9}
  kl-mlp:
    model: {lr: 0.0776, weight_decay: 2.77e-05, hidden: 64}
  ot-mlp:
    model: {lr: 0.0837, weight_decay: 0.00158, hidden: 32, eta: 39.1, epsilon: 0.0351}
  klr-mlp:
    model: {lr: 0.065, weight_decay: 4.18e-05, hidden: 64, smoothness: 0.0119}
  otr-mlp:
    model: {lr: 0.0606, weight_decay: 5.29e-05, hidden: 32, eta: 4.36, epsilon: 0.0388, smoothness: 0.00794}
  kl-hgnn:
    model: {lr: 0.0542, weight_decay: 0.000174, hidden: 64}
  soft-hgnn:
    model: {lr: 0.0795, weight_decay: 0.00113, hidden: 16, eta: 39.0, epsilon: 0.0722}
  kl-hypergcn:
    model: {lr: 0.0542, weight_decay: 0.000174, hidden: 64}
  soft-hypergcn:
    model: {lr: 0.0406, weight_decay: 0.000429, hidden: 16, eta: 24.0, epsilon: 2.95}
  soft-hyper-atten:
    model: {lr: 0.0446, weight_decay: 0.000321, hidden: 16, eta: 16.1, epsilon: 0.604}
  soft-hyper-sagnn:
    model: {lr: 0.0609, weight_decay: 0.000409, hidden: 32, eta: 31.0, epsilon: 0.671}
  soft-hnhn:
    model: {lr: 0.0565, weight_decay: 0.000616, hidden: 16, eta: 21.0, epsilon: 0.571}
  soft-dhgcn:
    model: {lr: 0.0371, weight_decay: 8.69e-05, hidden: 32, eta: 2.52, epsilon: 0.0177}
  soft-unigcnii:
    model: {lr: 0.0925, weight_decay: 0.00298, hidden: 64, eta: 27.1, epsilon: 0.689}
  soft-allset:
    model: {lr: 0.00617, weight_decay: 0.000157, hidden: 32, eta: 28.4, epsilon: 4.45}
  soft-edhnn:
    model: {lr: 0.00529, weight_decay: 5.89e-05, hidden: 64, eta: 35.7, epsilon: 1.77}
  kl-dhn:
    model: {lr: 0.0934, weight_decay: 0.000653, hidden: 32}
  soft-dhn:
    model: {lr: 0.0181, weight_decay: 0.00266, hidden: 32, eta: 18.6, epsilon: 0.462}
  soft-dhn-debiased:
    model: {lr: 0.0127, weight_decay: 0.000231, hidden: 32, epsilon: 4.76}
  mix-dhn:
    model: {lr: 0.0324, shrinkage: 1.23, hidden: 16}
