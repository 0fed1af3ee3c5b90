"""Lookup tables for observations that depend only on the moves of a round and on the payoffs.

A player with k co-players has 2(k + 1) possible moves. A simulation evaluates such an observation once for each of
them, and then indexes the result in every round.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game import Game
from .regressor import Outcome, Scales

type Observation = Callable[[Outcome], Any]


class MoveTable:
    """Every ``choice`` and ``n_cooperating`` for each of the distinct co-player counts ``degrees``."""

    def __init__(self, degrees: NDArray, game: Game, scales: Scales) -> None:
        sizes = 2 * (degrees + 1)
        self.offsets = np.zeros(degrees.max() + 1, int)
        self.offsets[degrees] = sizes.cumsum() - sizes
        n_coplayers = degrees.repeat(sizes)
        n_cooperating, choice = np.divmod(np.arange(sizes.sum()) - self.offsets[n_coplayers], 2.0)
        rt = np.full(len(choice), np.nan)
        self.outcome = Outcome(choice, rt, n_cooperating, n_coplayers.astype(float), game, scales)
        self.values: dict[Observation, NDArray] = {}

    def set_game(self, game: Game) -> None:
        """Use the scalar payoffs of ``game`` from now on."""
        if game is not self.outcome.game and game != self.outcome.game:
            self.outcome, self.values = replace(self.outcome, game=game), {}

    def find_indices(self, choice: NDArray, n_cooperating: NDArray, n_coplayers: NDArray) -> NDArray:
        """Return the table's index of each move. The arguments are integer arrays."""
        return self.offsets.take(n_coplayers) + n_cooperating + n_cooperating + choice

    def look_up(self, observe: Observation, indices: NDArray) -> NDArray:
        """Return ``observe`` of the moves at ``indices``."""
        if observe not in self.values:
            self.values[observe] = observe(self.outcome)
        return self.values[observe].take(indices)


@dataclass(frozen=True)
class IndexedOutcome(Outcome):
    """An outcome whose moves are at ``indices`` of ``table``."""

    table: MoveTable
    indices: NDArray


def tabulate_observation(observe: Observation) -> Observation:
    """Return ``observe``, which must not read ``rt``, as a function that uses an outcome's table if it has one."""
    return lambda last: (
        last.table.look_up(observe, last.indices) if isinstance(last, IndexedOutcome) else observe(last)
    )
