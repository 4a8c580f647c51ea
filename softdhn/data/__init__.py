"""The dataset: its folder format, splits and features, and where datasets come from."""
