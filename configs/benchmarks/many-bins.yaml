format: 1
description: The paper's Table 5, with 25 bins, on generated data.
datasets: [demo-25]
methods:
  [prior, soft-hgnn, soft-hypergcn, soft-hyper-sagnn, soft-hnhn, soft-dhgcn, kl-dhn, soft-dhn]
