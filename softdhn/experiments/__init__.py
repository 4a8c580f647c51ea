"""Many fits in, a table or a figure out: `benchmark`, `tune` and `bound`."""
