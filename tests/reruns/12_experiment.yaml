phase: control
last_rounds: 3
