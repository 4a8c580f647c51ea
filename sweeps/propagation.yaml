format: 1
method: propagation
data:
  dataset: cora
trials: 15
redraws: 3
space:
  model.options.steps: {low: 1, high: 30, integer: true}
  model.options.restart: {low: 0.01, high: 0.9, log: true}
  model.options.link_share: {low: 0, high: 1}
