error: 0.3
scheme: 2
units: 3
epochs: 3
seed: 7
