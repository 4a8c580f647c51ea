"""Tensor code: the hypergraph, layers, networks, losses and metrics. No Lightning, and no files.

The names in __init__.pyi are public, and load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
