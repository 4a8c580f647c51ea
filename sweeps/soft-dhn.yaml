format: 1
method: soft-dhn
also_for: [ot-mlp, soft-allset, soft-dhgcn, soft-edhnn, soft-hgnn, soft-hnhn, soft-hyper-atten,
  soft-hyper-sagnn, soft-hypergcn, soft-unigcnii]
data:
  dataset: cora
trainer:
  check_val_every_n_epoch: 5
trials: 15
redraws: 3
space:
  model.lr: {low: 0.003, high: 0.1, log: true}
  model.weight_decay: {low: 1.0e-5, high: 0.01, log: true}
  model.hidden: [16, 32, 64]
  model.eta: {low: 2, high: 40}
  model.epsilon: {low: 0.01, high: 10, log: true}
