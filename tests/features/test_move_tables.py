from operator import attrgetter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import coopddm_lib as cd
from coopddm_lib.features.move_tables import MoveTable
from coopddm_lib.models.presets import MADRID_SCALES


@given(st.sets(st.integers(0, 40), min_size=1, max_size=5))
def test_every_move_finds_its_payoff_under_the_current_game(degrees):
    moves = [
        (choice, count, degree) for degree in degrees for count in range(degree + 1) for choice in (0, 1)
    ]
    games, get_payoff = [cd.Game(7, 0, 10, 0), cd.Game(5, -1, 6, 1)], attrgetter("payoff")
    table = MoveTable(np.array(sorted(degrees)), games[0], MADRID_SCALES)
    indices = table.find_indices(*np.transpose(moves))
    assert sorted(indices) == list(range(len(moves)))
    for game in games:
        table.set_game(game)
        expected = [
            game.R * count + game.S * (degree - count)
            if choice
            else game.T * count + game.P * (degree - count)
            for choice, count, degree in moves
        ]
        assert table.look_up(get_payoff, indices).tolist() == expected
