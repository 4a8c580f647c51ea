format: 1
description: Imported from export.csv
nouns:
- author
- paper
text_weighting: tfidf
not_features:
- name
- year
- venue
- ids
- keywords
- citations
- addresses
- position
- spelling
- author_ids
- affiliations
- former_id
- spellings
- orcid
- affiliation
- former_ids
