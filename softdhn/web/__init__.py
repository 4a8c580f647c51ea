"""The pages, each written as one file, and in `server` the live explorer."""
