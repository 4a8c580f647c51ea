"""The Mixture DHN: a network, and the inputs that it prepares for itself."""

from softdhn.networks.hypergraph.mix_dhn.network import ROWS_AT_ONCE, MixDHN

__all__ = ["ROWS_AT_ONCE", "MixDHN"]
