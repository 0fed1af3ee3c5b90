bin_width: 2.5
repeats: 2
seed: 7
