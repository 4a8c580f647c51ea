format: 1
description: >-
  The benchmark of AllSet and ED-HNN: classify the vertices, with splits of 50, 25 and 25%.
datasets: [cocitation-cora, cocitation-citeseer, coauthorship-cora, senate, house, walmart]
methods:
  propagation: {}
  mlp: {}
  hgnn: {}
  hypergcn: {}
  hnhn: {}
  unigcnii: {}
  allset: {}
  edhnn: {}
  kl-dhn: {}
  soft-dhn: {}
  mix-dhn: {}
  mix-dhn, untuned: {method: mix-dhn}
options:
  model.monitor: accuracy
  trainer.check_val_every_n_epoch: 2
# From Table 1 of the paper on HyperSheaflets (AAAI 2026). Its figures for the other three sets are
# with generated features, and so do not apply.
published:
  cocitation-cora: {hgnn: 0.7939, hypergcn: 0.7845, unigcnii: 0.7881, allset: 0.7858, edhnn: 0.8031}
  cocitation-citeseer: {hgnn: 0.7245, hypergcn: 0.7128, unigcnii: 0.7305, allset: 0.7308, edhnn: 0.7370}
  coauthorship-cora: {hgnn: 0.8264, hypergcn: 0.7948, unigcnii: 0.8360, allset: 0.8363, edhnn: 0.8397}
