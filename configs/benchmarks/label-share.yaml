format: 1
description: The paper's Table 4, continued to 80% of the labels for the plateau of section 5.2.
datasets: [arxiv-64k]
methods: [soft-hgnn, soft-hypergcn, kl-dhn, soft-dhn]
options:
  trainer.check_val_every_n_epoch: 5
axes:
  data.train_size: [0.01, 0.03, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8]
