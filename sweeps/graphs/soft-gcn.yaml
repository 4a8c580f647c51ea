format: 1
method: soft-gcn
also_for: [soft-chebnet, soft-gat, soft-graphsage, soft-sgc]
data:
  dataset: planetoid-cora
trials: 8
redraws: 1
space:
  model.eta: {low: 1.3, high: 40, log: true}
