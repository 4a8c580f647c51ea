"""The HTML pages. Python prepares their data, and `scripts/` draws it in the browser."""
