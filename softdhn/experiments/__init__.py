"""Many runs in, a table or a figure out: benchmarks and tuning."""
