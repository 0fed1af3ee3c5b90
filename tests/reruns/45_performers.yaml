networks: 4
shuffles: 2
share: 0.1
ipd_epochs: 3
igt_epochs: 3
seed: 7
