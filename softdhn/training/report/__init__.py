"""The HTML page that describes one fit."""
