"""The choices of scripted players."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ddm.streams import draw_uniform
from ..design import Design
from ..schedules import get_round_value
from ..strategies import Seen

_CHOICE_COUNTER = 5  # Past the counters of decisions and reshuffles.


class ScriptedPlayers:
    """The scripts of a design, and the previous round as they see it. Arrays have the shape (players, runs)."""

    def __init__(self, design: Design, shape: tuple[int, int]) -> None:
        self.scripts = _group_players_by_script(design)
        self.record_round(np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape))

    def record_round(
        self, choice: NDArray, n_cooperating: NDArray, n_coplayers: NDArray, payoff: NDArray
    ) -> None:
        """Keep a finished round, in which ``n_coplayers`` is 0 for absent players."""
        self.last_round = choice, n_cooperating, n_coplayers, payoff

    def fill_choices(
        self, round: int, keys: NDArray, is_opening: NDArray | None, choice: NDArray, p_cooperate: NDArray
    ) -> None:
        """Write the scripted rows of ``choice`` and ``p_cooperate``. ``is_opening`` is a mask over players."""
        for script, rows in self.scripts:
            strategy = get_round_value(script, round)
            if callable(strategy):
                strategy = _evaluate_strategy(strategy, self._build_seen(round, rows, is_opening))
            p_cooperate[rows] = strategy
            choice[rows] = draw_uniform(keys[rows], _CHOICE_COUNTER) < strategy

    def _build_seen(self, round: int, rows: NDArray, is_opening: NDArray | None) -> Seen:
        choice, n_cooperating, n_coplayers, payoff = (values[rows] for values in self.last_round)
        is_known = n_coplayers > 0
        if is_opening is not None:
            is_known[is_opening[rows]] = False
        share = n_cooperating / np.maximum(n_coplayers, 1)
        return Seen(round, *np.where(is_known, [choice, share, payoff], np.nan))


def _group_players_by_script(design: Design) -> list[tuple[Any, NDArray]]:
    """Return each script with the indices of its players, so that it is called once for all of them."""
    indices_by_script: dict[Hashable, list[int]] = defaultdict(list)
    for index, player in enumerate(design.players):
        if player in design.scripted:
            script = design.scripted[player]
            indices_by_script[(script,) if isinstance(script, Hashable) else id(script)].append(index)
    return [
        (design.scripted[design.players[indices[0]]], np.array(indices))
        for indices in indices_by_script.values()
    ]


def _evaluate_strategy(strategy: Any, seen: Seen) -> NDArray:
    """Return the probabilities that ``strategy`` gives for ``seen``, or raise ``ValueError`` if they are invalid."""
    p = np.asarray(strategy(seen), dtype=float)
    if p.shape not in ((), seen.choice.shape):
        raise ValueError(
            f"A strategy must give one probability, or an array shaped like seen.choice, {seen.choice.shape}. "
            f"In round {seen.round} one gave the shape {p.shape}."
        )
    if not (is_valid := (p >= 0) & (p <= 1)).all():
        raise ValueError(
            f"A strategy gave {p[~is_valid].flat[0]:g} in round {seen.round}, not a probability. "
            "The arrays of Seen are NaN in a player's first round of each supergame."
        )
    return p
