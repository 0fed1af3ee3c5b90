units: 8
epochs: 2
members: 1
groups: 2
folds: 2
runs: 2
approximate: true
seed: 5
