from .dhn_conv import DHNConv as DHNConv
