rounds: 8
draws: 200
seed: 7
