"""The user's decisions: their log, the papers that they are about, and what they add up to."""
