"""One file per source format. Each returns the tables of a dataset folder."""
