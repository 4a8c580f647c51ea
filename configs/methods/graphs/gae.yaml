# Kipf and Welling's graph autoencoder, which predicts links.
data:
  text_weighting: tfidf
model:
  network: autoencoder
  options: {variational: false, width: 32}
  hidden: 128
  lr: 0.0048
  dropout: 0
  weight_decay: 0
