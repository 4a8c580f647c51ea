format: 1
description: mix-dhn without each of its parts.
datasets: [cora, dblp-52k, arxiv-64k]
methods:
  mix-dhn: {}
  no diffusion: {method: mix-dhn, model.options.omit: [diffusion]}
  no regression: {method: mix-dhn, model.options.omit: [regression]}
  no inference: {method: mix-dhn, model.options.omit: [inference]}
  no centroids: {method: mix-dhn, model.options.omit: [centroids]}
  no shape: {method: mix-dhn, model.options.omit: [shape]}
  no sharing: {method: mix-dhn, model.options.omit: [sharing]}
  no vertex term: {method: mix-dhn, model.options.omit: [vertex]}
  fixed weight decay: {method: mix-dhn, model.shrinkage: 0, model.weight_decay: 5.0e-4}
