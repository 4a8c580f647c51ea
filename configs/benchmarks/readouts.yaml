format: 1
description: Graph classification with each readout, by ten-fold cross-validation.
datasets: [tu-mutag, tu-proteins, tu-imdb-binary]
options:
  trainer.check_val_every_n_epoch: 2
methods:
  wl-kernel: {}
  gin, sum: {method: gin, model.options.readout: sum}
  gin, mean: {method: gin, model.options.readout: mean}
  gin, min: {method: gin, model.options.readout: min}
  gin, max: {method: gin, model.options.readout: max}
  graph-gcn, sum: {method: graph-gcn, model.options.readout: sum}
  graph-gcn, mean: {method: graph-gcn, model.options.readout: mean}
  graph-gcn, min: {method: graph-gcn, model.options.readout: min}
  graph-gcn, max: {method: graph-gcn, model.options.readout: max}
  graph-sage, sum: {method: graph-sage, model.options.readout: sum}
  graph-sage, mean: {method: graph-sage, model.options.readout: mean}
  graph-sage, min: {method: graph-sage, model.options.readout: min}
  graph-sage, max: {method: graph-sage, model.options.readout: max}
