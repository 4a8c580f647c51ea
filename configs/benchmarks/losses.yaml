format: 1
description: DHN under KL, the paper's Sinkhorn loss and the debiased divergence.
datasets: [cora, dblp-52k, acm-100k, arxiv-64k]
splits: 3
methods:
  kl-dhn: {}
  soft-dhn: {}
  soft-dhn-debiased: {}
  kl-dhn, as wide: {method: kl-dhn, model.hidden: 32, model.lr: 0.02}
