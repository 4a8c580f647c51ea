# The Mixture DHN, which is not in the paper. One preset serves every dataset: its weight decay
# falls with the number of labels, and its loss follows the bins.
data:
  text_weighting: tfidf
model:
  network: mix-dhn
  loss: dataset
  epsilon: 0.03
  hidden: 32
  lr: 0.02
  weight_decay: 0
  shrinkage: 2
trainer:
  max_epochs: 80
