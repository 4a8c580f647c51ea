"""The server of `softdhn label`: its `app`, the `refitter` behind it, and `serving` the two."""
