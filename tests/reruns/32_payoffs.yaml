payoffs: [5, -1, 6, 1]
amounts: [7.5, 0.3]
slider_stops: 3
group_size: 3
rounds: 9
experience: 0
runs: 10
seed: 7
