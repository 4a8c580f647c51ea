format: 1
description: Soft-DHN and KL-DHN, each tuned on every split with the same budget.
datasets: [cora]
methods: [kl-dhn, soft-dhn]
trials: 15
options:
  trainer.check_val_every_n_epoch: 5
