"""Networks that pass values between vertices and hyperedges."""
