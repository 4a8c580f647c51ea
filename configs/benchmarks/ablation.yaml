format: 1
description: The paper's Table 3, DHN's layers against its hops.
datasets: [cora]
methods: [soft-dhn]
axes:
  model.options.layers: [1, 2]
  model.options.hops: [0, 1, 2]
