widths: [16]
depths: [1]
budget: 40
seed: 7
