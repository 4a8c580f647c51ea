format: 1
method: sgc
data:
  dataset: planetoid-cora
trials: 8
redraws: 1
space:
  model.weight_decay: {low: 1.0e-6, high: 1.0e-4, log: true}
