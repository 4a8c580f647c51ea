"""The dataset: its folder format, features and splits. No Lightning here."""
