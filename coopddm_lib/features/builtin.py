"""The regressors that formulas can name: the DDM paper's (Eqs. 11–12), then running histories."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import validate_count, validate_option
from .cross_study import CROSS_STUDY
from .move_tables import Observation, tabulate_observation
from .regressor import Now, Outcome, Regressor

# The start of a mean's denominator. It makes the mean of no rounds 0, and is lost to rounding in the first round.
_EMPTY_WEIGHT = 1e-200


def previous(name: str, observe: Observation, meaning: str = "") -> Regressor:
    """Build a regressor that is an observation of the previous round.

    Parameters
    ----------
    name : str
        The regressor's name in formulas.
    observe : callable
        Maps an ``Outcome`` to an array with a value per player.
    meaning : str
        A one-line description for tables.

    Returns
    -------
    Regressor
    """
    return Regressor(name, lambda _, last: observe(last), meaning=meaning)


def window_mean(name: str, observe: Observation, rounds: int, meaning: str = "") -> Regressor:
    """Build a regressor that is the moving average of an observation.

    Parameters
    ----------
    name : str
        The regressor's name in formulas.
    observe : callable
        Maps an ``Outcome`` to an array with a value per player.
    rounds : int
        The window length in rounds. Early in a game, the mean covers the rounds so far.
    meaning : str
        A one-line description for tables.

    Returns
    -------
    Regressor

    Raises
    ------
    ValueError
        If ``rounds`` is not a positive integer.
    """
    validate_count("rounds", rounds, 1)

    def shift_window(memory: NDArray, last: Outcome) -> NDArray:
        """Update ``memory`` in place: the number of rounds in the window, then their observations from the newest."""
        np.minimum(memory[0] + 1.0, float(rounds), out=memory[0])
        memory[2:] = memory[1:-1]
        memory[1] = observe(last)
        return memory

    return Regressor(
        name,
        shift_window,
        (_EMPTY_WEIGHT, *(0.0,) * rounds),
        lambda memory, _: np.add.reduce(memory[1:]) / memory[0],
        meaning,
    )


def fading_mean(name: str, observe: Observation, keep: float, meaning: str = "") -> Regressor:
    """Build a regressor that is the exponentially weighted mean of an observation.

    Parameters
    ----------
    name : str
        The regressor's name in formulas.
    observe : callable
        Maps an ``Outcome`` to an array with a value per player.
    keep : float
        The decay factor from 0 to 1, by which each round multiplies the weights of earlier rounds.
    meaning : str
        A one-line description for tables.

    Returns
    -------
    Regressor
    """
    return Regressor(
        name,
        lambda memory, last: (keep * memory[0] + observe(last), keep * memory[1] + 1),
        (0.0, _EMPTY_WEIGHT),
        lambda memory, _: memory[0] / memory[1],
        meaning,
    )


def _build_allocation_regressors(
    angle: Callable[[NDArray, NDArray], NDArray], floor: float
) -> list[Regressor]:
    """Build the paper's four payoff regressors, with allocations raised to ``floor`` and Eq. 11 as ``angle``."""

    def get_allocations(last: Outcome) -> NDArray:
        return last.allocations if floor == -np.inf else np.maximum(last.allocations, floor)

    def compute_relative_allocation(last: Outcome) -> NDArray:
        own, others = get_allocations(last) + 0.0  # Adding zero turns -0.0 into 0.0.
        return angle(others, own) * (4 / np.pi) - 1

    def build_share_observation(index: int) -> Observation:
        def compute_share(last: Outcome) -> NDArray:
            allocations = get_allocations(last)
            total = allocations[0] + allocations[1]
            total[total == 0] = np.inf
            return allocations[index] / total

        return tabulate_observation(compute_share)

    own_share, others_share = map(build_share_observation, range(2))
    return [
        previous("own_allocation", own_share, "Last round's allocation to self, as a share of both"),
        previous(
            "relative_allocation",
            tabulate_observation(compute_relative_allocation),
            "Eq. 11's angle, from −1 (selfish) to 1 (selfless)",
        ),
        window_mean("self_memory", own_share, 5, "Share allocated to self, over five rounds"),
        window_mean("others_memory", others_share, 5, "Share allocated to others, over five rounds"),
    ]


def _compute_ratio_angle(others: NDArray, own: NDArray) -> NDArray:
    return np.arctan2(np.where(own < 0, -others, others), np.abs(own))


# Eq. 11 is arctan(others / own). These three readings agree unless an allocation is negative.
EQ11_READINGS = {
    "as printed": _build_allocation_regressors(_compute_ratio_angle, -np.inf),
    "atan2": _build_allocation_regressors(np.arctan2, -np.inf),
    "floored": _build_allocation_regressors(np.arctan2, 0.0),
}


def _compute_log_rt(last: Outcome) -> NDArray:
    return np.log(last.rt)


def _count_choices(counts: NDArray, last: Outcome) -> Any:
    return 0.95 * counts[0] + last.choice, 0.95 * counts[1] + 1 - last.choice


def _compute_log_odds(counts: NDArray, _: Now) -> NDArray:
    return np.log((counts[0] + 0.5) / (counts[1] + 0.5))


def _count_transitions(memory: NDArray, last: Outcome) -> Any:
    """Return the last choice, then how often C followed C, D followed C, C followed D and D followed D."""
    source, target = memory[0], last.choice
    transitions = source * target, source * (1 - target), (1 - source) * target, (1 - source) * (1 - target)
    return target, *(memory[1:] + transitions)


def _compute_transition_log_odds(memory: NDArray, _: Now) -> NDArray:
    cooperated, defected = np.where(memory[0] == 1, memory[1:3], memory[3:])
    return np.log((cooperated + 1) / (defected + 1))


_MEAN_INVERSE_SQUARE_RT = fading_mean("speed", lambda last: last.rt**-2, 0.9)


# These describe the player and not the relationship, so they carry over into a new supergame.
_PERSISTENT_NAMES = {
    "habit",
    "conviction",
    "never_cooperated",
    "last_rt",
    "pace",
    "recent_pace",
    "quick_pace",
}

BUILT_IN = {
    regressor.name: replace(regressor, persistent=True) if regressor.name in _PERSISTENT_NAMES else regressor
    for regressor in [
        previous("last_rt", lambda last: last.rt / last.scales.longest_rt, "Previous time over the longest"),
        previous("last_choice", lambda last: last.choice, "Previous choice: 1 cooperate, 0 defect"),
        previous("last_share", lambda last: last.share, "Share of co-players who cooperated last round"),
        *EQ11_READINGS["as printed"],
        Regressor(
            "clock",
            read=lambda _, now: now.group_round / now.scales.rounds,
            meaning="Rounds with these co-players, over the training game's length",
        ),
        Regressor(
            "experience",
            read=lambda _, now: now.experience / now.scales.rounds,
            meaning="Rounds ever played, over the training game's length",
        ),
        Regressor("novelty", read=lambda _, now: 1 / now.round, meaning="One over the round"),
        Regressor(
            "inexperience", read=lambda _, now: 1 / now.experience, meaning="One over the rounds ever played"
        ),
        Regressor(
            "opening",
            read=lambda _, now: now.opening,
            meaning="1 in the first round of each supergame after the player's first, else 0",
        ),
        Regressor(
            "choice_before_last",
            lambda choices, last: (last.choice, choices[0]),
            (0.5, 0.5),
            lambda choices, _: choices[1],
            "The choice two rounds ago, or ½ if there was none",
        ),
        fading_mean(
            "climate", lambda last: last.share, 0.7, "Co-players' cooperation over the last few rounds"
        ),
        Regressor(
            "habit",
            _count_choices,
            (0.0, 0.0),
            _compute_log_odds,
            "Log odds of own cooperation, slowly forgetting",
        ),
        Regressor(
            "conviction",
            _count_choices,
            (0.0, 0.0),
            lambda counts, now: np.abs(_compute_log_odds(counts, now)),
            "The size of habit, whichever way it points",
        ),
        Regressor(
            "routine",
            _count_transitions,
            (0.5, 0.0, 0.0, 0.0, 0.0),
            _compute_transition_log_odds,
            "Log odds with which the player has cooperated after a choice like their last",
        ),
        Regressor(
            "never_cooperated",
            lambda counts, last: (counts[0] + last.choice, counts[1] + 1),
            (0.0, 0.0),
            lambda counts, _: (counts[0] == 0) * np.log1p(counts[1]),
            "Log of one plus the rounds played if the player has never cooperated, else 0",
        ),
        fading_mean("pace", _compute_log_rt, 0.9, "The player's mean log time, slowly forgetting"),
        fading_mean("recent_pace", _compute_log_rt, 0.5, "The player's mean log time, quickly forgetting"),
        replace(
            _MEAN_INVERSE_SQUARE_RT,
            name="quick_pace",
            read=lambda memory, now: -0.5 * np.log(_MEAN_INVERSE_SQUARE_RT.read(memory, now) + 1e-300),
            meaning="Log of a mean time in which the player's fastest recent responses count most",
        ),
    ]
}
NAMED = BUILT_IN | CROSS_STUDY  # Every regressor that a formula can name without defining it.


def resolve_regressor(regressor: str | Regressor) -> Regressor:
    """Return the built-in regressor of that name, or ``regressor`` itself if it is a ``Regressor``."""
    if isinstance(regressor, Regressor):
        return regressor
    validate_option("A built-in regressor's name", regressor, NAMED)
    return NAMED[regressor]
