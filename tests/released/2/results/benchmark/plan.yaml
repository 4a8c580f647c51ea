format: 1
description: ''
datasets:
- demo
methods:
- prior
- kl-mlp
splits: 2
trials: 0
options:
  trainer.max_epochs: 1
axes: {}
