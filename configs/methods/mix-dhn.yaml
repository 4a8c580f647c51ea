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
  # Only a project has names. These were set on all the corpora of benchmarks/topic_corpora.py
  # together, and the error is flat around each. A weight is that of scores with a deviation of 1.
  names:
    weight: 1.4 # of the names' scores in the logits, until labels say more
    weight_of_words: 1.0 # the same, with no encoder
    word_match: 0.2 # the names' own words, beside their embeddings
    word_feedback: 0.8 # the words of the papers that a first guess picks
    embedding_feedback: 0.5 # and their embeddings
    feedback_sharpness: 3.5 # the inverse temperature of that guess
    neighbours: 0.7 # the votes of the most similar papers
    neighbours_sharpness: 2.0
    informative: 0.8 # how far names must set papers apart to count in full; "A" and "B" reach 0.3
    restart: 0.3 # of the diffusion over co-authors and citations
    link_share: 0.4 # the citations' part in it
    related: 2.4 # deviations above unrelated fields, below which a paper starts as Other
    outlier_prior: 0.9 # that such a paper is in none of the topics
    # The priors of the regression on the labels. A spread is a standard deviation.
    weight_spread: 0.3
    network_weight: 0.2
    network_spread: 0.15
    intercept_spread: 1.1
    unnamed_spread: 2.0 # a topic with no name may be Other, which may hold nearly every paper
    embeddings_spread: 1.5
    words_spread: 1.0 # in its place, with no encoder
    favour: 4.0 # by how many labels' worth the regression is favoured over the network
trainer:
  max_epochs: 80
