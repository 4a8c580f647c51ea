"""All that a model is without Lightning: settings, problems, the checkpoint and prediction."""
