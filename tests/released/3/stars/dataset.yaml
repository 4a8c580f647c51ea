format: 1
description: Ratings from stars.csv
nouns:
- item
- rater
bin_positions:
- 1.0
- 2.0
- 3.0
- 4.0
