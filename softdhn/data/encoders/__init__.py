"""From text, numbers, vectors or bare structure to feature matrices. `features` is the entry."""
