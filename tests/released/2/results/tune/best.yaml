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
  hidden: 16
  dropout: 0.5
  loss: sinkhorn
  cost: dataset
  eta: 28.232397803229134
  epsilon: 1.321806915940394
  power: 1.0
  debiased: false
  max_iterations: 100
  smoothness: 0.0
  lr: 0.09103784164516614
  weight_decay: 0.00012203888030402091
  shrinkage: 0.0
  monitor: dataset
data:
  dataset: demo
  split: 0
  train_size: null
  val_size: null
  calibration_size: 0
  all_labels: false
  redraw: 0
  text_weighting: null
  batch_size: null
  neighbours: null
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 5
