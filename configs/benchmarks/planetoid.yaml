format: 1
description: The paper's Table 2, on the standard splits. The ten splits differ only in their seed.
datasets: [planetoid-cora, planetoid-citeseer]
methods: [gcn, soft-gcn, gat, soft-gat, sgc, soft-sgc]
options:
  trainer.check_val_every_n_epoch: 5
