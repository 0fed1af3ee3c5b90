units: 8
epochs: 4
splits: 1
quick_epochs: 2
ensemble_epochs: 2
trees: 10
seed: 7
