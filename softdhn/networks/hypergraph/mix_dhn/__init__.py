"""The Mixture DHN: a network, and the inputs that it prepares for itself."""

from softdhn.networks.hypergraph.mix_dhn.network import MixDHN

__all__ = ["MixDHN"]
