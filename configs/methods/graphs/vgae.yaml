# Kipf and Welling's variational graph autoencoder, which predicts links.
data:
  text_weighting: tfidf
model:
  network: autoencoder
  options: {variational: true}
  hidden: 32
  dropout: 0
  weight_decay: 0
