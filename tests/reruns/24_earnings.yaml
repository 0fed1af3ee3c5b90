runs: 2
seed: 7
