format: 1
generated: true
bin_positions:
- 1.0
- 2.0
- 4.0
