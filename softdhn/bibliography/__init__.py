"""Exports of literature databases, read with no column named."""
