# Kipf and Welling's graph autoencoder, which predicts links.
data:
  text_weighting: tfidf
model:
  network: autoencoder
  options: {variational: false}
  hidden: 32
  dropout: 0
  weight_decay: 0
