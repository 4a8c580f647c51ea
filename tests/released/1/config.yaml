format: 1
method: soft-dhn
seed_everything: null
model:
  network: dhn
  options:
    layers: 1
    hops: 2
    gnn: gcn
    aggregation: mean
    direction: both
  hidden: 4
  dropout: 0.5
  loss: sinkhorn
  cost: dataset
  eta: 19.0
  epsilon: 0.1
  power: 1.0
  debiased: false
  max_iterations: 100
  smoothness: 0.0
  lr: 0.01
  weight_decay: 0.0005
data:
  dataset: words
  split: 2
  train_size: null
  val_size: null
  redraw: 0
  text_weighting: null
trainer:
  max_epochs: 10
