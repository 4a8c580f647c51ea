format: 1
description: Accuracy against the number of layers, which shows over-smoothing.
datasets: [planetoid-cora]
methods: [gcn, sgc]
splits: 3
options:
  trainer.check_val_every_n_epoch: 5
axes:
  model.options.layers: [1, 2, 4, 8, 16, 32]
