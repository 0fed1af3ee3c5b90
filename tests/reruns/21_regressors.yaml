percentile: 0
example_round: 47
