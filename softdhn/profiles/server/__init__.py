"""The server of `softdhn label`."""
