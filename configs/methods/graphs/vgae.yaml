# Kipf and Welling's variational graph autoencoder, which predicts links.
data:
  text_weighting: tfidf
model:
  network: autoencoder
  options: {variational: true, width: 64}
  hidden: 64
  lr: 0.022
  dropout: 0
  weight_decay: 0
