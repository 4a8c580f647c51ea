# DHN under the KL loss.
model:
  network: dhn
  loss: kl
