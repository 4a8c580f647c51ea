"""Tables and JSON as users save them, read into checked cells; and CSV, written safely."""
