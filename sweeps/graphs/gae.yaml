format: 1
method: gae
also_for: [vgae]
data:
  dataset: planetoid-cora
trials: 8
redraws: 1
space:
  model.lr: {low: 0.003, high: 0.1, log: true}
  model.hidden: [32, 64, 128]
  model.options.width: [16, 32, 64]
