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
# Each method's best of 15 trials on the validation vertices of split 0, to three digits, from:
#   softdhn benchmark node-classification --trials 15 --splits 1
# Walmart has the presets.
tuned:
  cocitation-cora:
    propagation: {model: {options.steps: 11, options.restart: 0.0151, options.link_share: 0.63}}
    mlp: {model: {lr: 0.0204, weight_decay: 0.00312, hidden: 128, dropout: 0.768}}
    hgnn: {model: {lr: 0.0292, weight_decay: 0.00363, hidden: 128, dropout: 0.519}}
    hypergcn: {model: {lr: 0.0292, weight_decay: 0.00363, hidden: 128, dropout: 0.519}}
    hnhn: {model: {lr: 0.0292, weight_decay: 0.00363, hidden: 128, dropout: 0.519}}
    unigcnii: {model: {lr: 0.0367, weight_decay: 5.28e-05, hidden: 64, dropout: 0.51, options.input_dropout: 0.687}}
    allset: {model: {lr: 0.00652, weight_decay: 0.00238, hidden: 128, dropout: 0.584, options.input_dropout: 0.461}}
    edhnn: {model: {lr: 0.00239, weight_decay: 0.00165, hidden: 128, dropout: 0.435, options.input_dropout: 0.672}}
    kl-dhn: {model: {lr: 0.0309, weight_decay: 0.00557, hidden: 32}}
    soft-dhn: {model: {lr: 0.0196, weight_decay: 0.00212, hidden: 32, eta: 3.45, epsilon: 0.0136}}
    mix-dhn: {model: {lr: 0.0157, shrinkage: 0.0659, hidden: 32}}
  cocitation-citeseer:
    propagation: {model: {options.steps: 23, options.restart: 0.0193, options.link_share: 0.364}}
    mlp: {model: {lr: 0.0223, weight_decay: 0.0045, hidden: 128, dropout: 0.537}}
    hgnn: {model: {lr: 0.0292, weight_decay: 0.00363, hidden: 128, dropout: 0.519}}
    hypergcn: {model: {lr: 0.0292, weight_decay: 0.00363, hidden: 128, dropout: 0.519}}
    hnhn: {model: {lr: 0.00502, weight_decay: 0.00294, hidden: 256, dropout: 0.797}}
    unigcnii: {model: {lr: 0.00652, weight_decay: 0.00238, hidden: 128, dropout: 0.584, options.input_dropout: 0.461}}
    allset: {model: {lr: 0.00652, weight_decay: 0.00238, hidden: 128, dropout: 0.584, options.input_dropout: 0.461}}
    edhnn: {model: {lr: 0.00366, weight_decay: 0.00209, hidden: 128, dropout: 0.637, options.input_dropout: 0.759}}
    kl-dhn: {model: {lr: 0.0309, weight_decay: 0.00557, hidden: 32}}
    soft-dhn: {model: {lr: 0.0263, weight_decay: 0.00102, hidden: 32, eta: 7.57, epsilon: 7.25}}
    mix-dhn: {model: {lr: 0.0161, shrinkage: 16.5, hidden: 32}}
  coauthorship-cora:
    propagation: {model: {options.steps: 30, options.restart: 0.051, options.link_share: 0.977}}
    mlp: {model: {lr: 0.0204, weight_decay: 0.00312, hidden: 128, dropout: 0.768}}
    hgnn: {model: {lr: 0.0469, weight_decay: 0.000541, hidden: 64, dropout: 0.299}}
    hypergcn: {model: {lr: 0.0292, weight_decay: 0.00363, hidden: 128, dropout: 0.519}}
    hnhn: {model: {lr: 0.0319, weight_decay: 0.0024, hidden: 128, dropout: 0.73}}
    unigcnii: {model: {lr: 0.0403, weight_decay: 0.000835, hidden: 128, dropout: 0.361, options.input_dropout: 0.0263}}
    allset: {model: {lr: 0.00652, weight_decay: 0.00238, hidden: 128, dropout: 0.584, options.input_dropout: 0.461}}
    edhnn: {model: {lr: 0.00652, weight_decay: 0.00238, hidden: 128, dropout: 0.584, options.input_dropout: 0.461}}
    kl-dhn: {model: {lr: 0.00828, weight_decay: 0.00146, hidden: 32}}
    soft-dhn: {model: {lr: 0.0262, weight_decay: 0.00226, hidden: 32, eta: 4.63, epsilon: 0.0911}}
    mix-dhn: {model: {lr: 0.091, shrinkage: 0.366, hidden: 16}}
  senate:
    propagation: {model: {options.steps: 15, options.restart: 0.0167, options.link_share: 0.00432}}
    mlp: {model: {lr: 0.00103, weight_decay: 0.00449, hidden: 64, dropout: 0.166}}
    hgnn: {model: {lr: 0.00147, weight_decay: 0.00414, hidden: 128, dropout: 0.494}}
    hypergcn: {model: {lr: 0.0319, weight_decay: 0.0024, hidden: 128, dropout: 0.73}}
    hnhn: {model: {lr: 0.00258, weight_decay: 0.00027, hidden: 64, dropout: 0.248}}
    unigcnii: {model: {lr: 0.045, weight_decay: 2.19e-05, hidden: 64, dropout: 0.583, options.input_dropout: 0.566}}
    allset: {model: {lr: 0.00635, weight_decay: 2.64e-06, hidden: 128, dropout: 0.569, options.input_dropout: 0.209}}
    edhnn: {model: {lr: 0.00963, weight_decay: 0.00117, hidden: 64, dropout: 0.704, options.input_dropout: 0.204}}
    kl-dhn: {model: {lr: 0.0849, weight_decay: 2.75e-05, hidden: 32}}
    soft-dhn: {model: {lr: 0.00901, weight_decay: 7.94e-05, hidden: 16, eta: 15.1, epsilon: 0.127}}
    mix-dhn: {model: {lr: 0.0828, shrinkage: 1.31, hidden: 16}}
  house:
    propagation: {model: {options.steps: 12, options.restart: 0.0254, options.link_share: 0.999}}
    mlp: {model: {lr: 0.0403, weight_decay: 1.32e-06, hidden: 128, dropout: 0.361}}
    hgnn: {model: {lr: 0.0109, weight_decay: 1.32e-06, hidden: 256, dropout: 0.392}}
    hypergcn: {model: {lr: 0.0373, weight_decay: 2.21e-06, hidden: 128, dropout: 0.304}}
    hnhn: {model: {lr: 0.00102, weight_decay: 8.09e-05, hidden: 128, dropout: 0.325}}
    unigcnii: {model: {lr: 0.0253, weight_decay: 6.13e-06, hidden: 256, dropout: 0.267, options.input_dropout: 0.286}}
    allset: {model: {lr: 0.00652, weight_decay: 0.00238, hidden: 128, dropout: 0.584, options.input_dropout: 0.461}}
    edhnn: {model: {lr: 0.00963, weight_decay: 0.00117, hidden: 64, dropout: 0.704, options.input_dropout: 0.204}}
    kl-dhn: {model: {lr: 0.091, weight_decay: 0.000122, hidden: 16}}
    soft-dhn: {model: {lr: 0.0419, weight_decay: 0.00527, hidden: 16, eta: 17.0, epsilon: 0.0225}}
    mix-dhn: {model: {lr: 0.013, shrinkage: 2.02, hidden: 64}}
