format: 1
generated: true
text_weighting: tfidf
