"""The Mixture DHN: a network, and the inputs that it prepares for itself."""
