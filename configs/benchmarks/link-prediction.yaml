format: 1
description: GAE and VGAE, with 85% of the links for training, 5% for validation and 10% for test.
datasets: [planetoid-cora, planetoid-citeseer]
methods: [gae, vgae]
options:
  trainer.check_val_every_n_epoch: 5
