format: 1
description: The paper's Table 7 with its settings, and seven more methods.
datasets: [cora]
methods:
  - prior
  - propagation
  - kl-mlp
  - ot-mlp
  - klr-mlp
  - otr-mlp
  - kl-hgnn
  - soft-hgnn
  - kl-hypergcn
  - soft-hypergcn
  - soft-hyper-atten
  - soft-hyper-sagnn
  - soft-hnhn
  - soft-dhgcn
  - soft-unigcnii
  - soft-allset
  - soft-edhnn
  - kl-dhn
  - soft-dhn
  - soft-dhn-debiased
  - mix-dhn
