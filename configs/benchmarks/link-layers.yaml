format: 1
description: Each graph layer as DHN's network over the links.
datasets: [cora]
methods: [soft-dhn]
options:
  trainer.check_val_every_n_epoch: 5
axes:
  model.options.gnn: [gcn, sgc, gat, graphsage, chebnet, gin]
