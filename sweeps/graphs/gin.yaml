format: 1
method: gin
also_for: [graph-gcn, graph-sage]
data:
  dataset: tu-mutag
trials: 8
redraws: 1
space:
  model.lr: {low: 0.003, high: 0.1, log: true}
  model.weight_decay: {low: 1.0e-6, high: 0.01, log: true}
  model.options.layers: {low: 1, high: 4, integer: true}
