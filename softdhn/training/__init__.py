"""One run: its settings, the Lightning module and data module, checkpoints and tracking."""
