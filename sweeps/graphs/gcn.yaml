format: 1
method: gcn
also_for: [chebnet, gat, graphsage]
data:
  dataset: planetoid-cora
trials: 8
redraws: 1
space:
  model.weight_decay: {low: 5.0e-5, high: 5.0e-3, log: true}
