units: 8
epochs: 4
splits: 1
quick_epochs: 2
seed: 7
