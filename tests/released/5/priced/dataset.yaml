format: 1
bin_positions: [1, 2, 3, 4, 5]
