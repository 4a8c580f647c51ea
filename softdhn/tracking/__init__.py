"""MLflow: its store, the runs in it, and exported models with their registry."""
