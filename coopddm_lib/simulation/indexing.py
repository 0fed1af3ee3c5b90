"""Convert between arrays over all players and runs, and flat arrays over the DDM agents."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..design import Design
from ..game import ArrayGame, Game


class AgentIndexer:
    """The agents among players. ``shape`` is (players, runs), and flat arrays are those of an ``AgentBatch``."""

    def __init__(self, design: Design, shape: tuple[int, int]) -> None:
        self.design, self.shape = design, shape
        self.rows = np.flatnonzero(design.is_agent) if design.scripted else None

    def flatten_values(self, values: NDArray) -> NDArray:
        """Return the agents' entries of the (players, runs) array ``values``."""
        return (values if self.rows is None else values.take(self.rows, axis=0)).ravel()

    def repeat_values(self, values: NDArray) -> NDArray:
        """Return the agents' entries of ``values``, which has one per player, for every run."""
        return self.flatten_values(values).repeat(self.shape[1])

    def scatter_values(self, values: NDArray) -> NDArray:
        """Return the flat ``values`` as (players, runs). A scripted player has NaN, or 0 unless they are floats."""
        if self.rows is None:
            return values.reshape(self.shape)
        scattered = np.full(self.shape, np.nan if values.dtype == float else 0, values.dtype)
        scattered[self.rows] = values.reshape(-1, self.shape[1])
        return scattered

    def flatten_game(self, game: Game, indices: NDArray | slice) -> Game:
        """Return ``game``, with any payoffs that differ between players at the flat ``indices``."""
        if not isinstance(game, ArrayGame):
            return game
        payoffs: Any = (self.repeat_values(payoff)[indices] for payoff in vars(game).values())
        return ArrayGame(*payoffs)

    def flatten_rule(self, values: Any) -> Iterable[Any]:
        """Return a rule's value in each played round: a number, or a flat array."""
        rows = np.broadcast_to(values, np.broadcast_shapes(np.shape(values), (self.design.rounds, 1)))
        rows = rows[self.design.start_round - 1 :]
        return rows[:, 0] if rows.shape[1] == 1 else map(self.repeat_values, rows)
