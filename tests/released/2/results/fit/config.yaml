format: 1
method: mix-dhn
seed_everything: null
model:
  network: mix-dhn
  options:
    components: 128
    omit: []
  hidden: 32
  dropout: 0.5
  loss: dataset
  cost: dataset
  eta: 19.0
  epsilon: 0.03
  power: 1.0
  debiased: false
  max_iterations: 100
  smoothness: 0.0
  lr: 0.02
  weight_decay: 0.0
  shrinkage: 2.0
  monitor: dataset
data:
  dataset: null
  split: 0
  train_size: 40
  val_size: 10
  calibration_size: 25
  all_labels: false
  redraw: 0
  text_weighting: tfidf
  batch_size: null
  neighbours: null
trainer:
  max_epochs: 2
