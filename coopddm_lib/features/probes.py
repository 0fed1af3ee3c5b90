"""Find out whether a regressor depends on payoffs, by running it on synthetic games that differ only in them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..game import Game
from .history import History
from .regressor import Now, Outcome, Regressor, Scales

_ROUND_COUNT, _PLAYER_COUNT, _COPLAYER_COUNT = 24, 32, 4
_GAMES = Game(3, 0, 5, 1), Game(11, -4, 12, -2)


def depends_on_payoffs(regressors: Sequence[Regressor], scales: Scales) -> bool:
    """Return whether any of ``regressors`` changes when the same decisions are made under other payoffs."""
    probes = (_run_probe(regressors, game, scales) for game in _GAMES)
    with np.errstate(all="ignore"):
        pairs = zip(*probes, strict=True)
        return any(not np.array_equal(first, second, equal_nan=True) for first, second in pairs)


def _run_probe(regressors: Sequence[Regressor], game: Game, scales: Scales) -> Iterator[NDArray]:
    """Yield the values in each round of a fixed random game, with log-uniform times from 0.01 to 1,000 s."""
    shape, rng = (_ROUND_COUNT, _PLAYER_COUNT), np.random.default_rng(0)
    choice, n_cooperating = (
        rng.integers(high + 1, size=shape).astype(float) for high in (1, _COPLAYER_COUNT)
    )
    rt = 10 ** np.random.default_rng(1).uniform(-2, 3, shape)
    ones, history = np.ones(_PLAYER_COUNT), History(regressors, _PLAYER_COUNT)
    n_coplayers = _COPLAYER_COUNT * ones
    for index, round in enumerate(range(2, _ROUND_COUNT + 2)):
        last = Outcome(choice[index], rt[index], n_cooperating[index], n_coplayers, game, scales)
        history.update(last, slice(None))
        now = Now(round, round * ones, round, n_coplayers, game, scales, choice[index - 1] == 1)
        yield history.read(now, slice(None))
