v: 1.4
a: 1.5
z: 0.25
t0: 0.0
deadline: 0.4
n_walks: 200
seed: 7
