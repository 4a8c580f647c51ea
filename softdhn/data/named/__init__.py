"""The datasets that have a name, published or generated. `catalogue` loads any dataset."""
