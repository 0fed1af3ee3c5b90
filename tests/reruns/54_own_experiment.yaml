dataset: demo
model: paper
nuts_limit: 0
runs: 8
seed: 5
