"""The server of `softdhn label`: its `app`, the `requests` that it takes, and its `refitter`."""
