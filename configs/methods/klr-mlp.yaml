# KL-MLP with the smoothness penalty. The paper gives no λ for it, so it takes OTR-MLP's.
model:
  network: mlp
  loss: kl
  smoothness: 0.005
