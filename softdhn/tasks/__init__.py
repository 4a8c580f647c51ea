"""A LightningModule and a LightningDataModule for each task: histograms, and links."""
