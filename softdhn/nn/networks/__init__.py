"""One network per file: plain modules that turn a batch into logits."""
