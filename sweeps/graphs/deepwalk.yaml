format: 1
method: deepwalk
also_for: [laplacian, line]
data:
  dataset: planetoid-cora
trials: 8
redraws: 1
space:
  model.lr: {low: 0.003, high: 0.1, log: true}
  model.weight_decay: {low: 1.0e-6, high: 0.01, log: true}
