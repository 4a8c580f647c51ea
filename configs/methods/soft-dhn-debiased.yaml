# DHN under the debiased Sinkhorn divergence, which at so large an ε is nearly a proper score.
# Chosen on split 0's validation vertices of cora and acm-100k.
model:
  network: dhn
  loss: sinkhorn
  debiased: true
  eta: 7
  epsilon: 100
  hidden: 32
  lr: 0.02
