format: 1
description: ''
datasets:
- words
methods:
- kl-dhn
splits: 1
trials: 0
options: {}
axes:
  model.lr:
  - 0.01
  - 0.1
