"""One loss between histograms per file. Each is a `HistogramLoss` that defines `per_row`."""
