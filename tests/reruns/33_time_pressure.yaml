deadlines: [12, 0.4]
slider_step: 0.1
slider_stops: 3
payoffs: [5, 0, 6, 1]
group_size: 2
rounds: 7
experience: 0
runs: 10
walks: 500
seed: 7
