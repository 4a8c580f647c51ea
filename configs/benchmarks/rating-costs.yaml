format: 1
description: DHN on star ratings, under KL and under the uniform and ordinal costs.
datasets: [amazon-office]
methods:
  prior: {}
  KL: {method: kl-dhn}
  uniform cost: {method: soft-dhn, model.cost: uniform}
  ordinal cost: {method: soft-dhn, model.cost: ordinal}
