"""The checkpoint format, and a trained model that predicts without Lightning."""
