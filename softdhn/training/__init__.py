"""The Lightning pair, a fit that puts it under a Trainer, and the files that a fit leaves."""
