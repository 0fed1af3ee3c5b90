"""The definition of a regressor, and of its inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, floor, inf, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..experiment import Experiment
from ..game import Game
from .rules import Rules

PAUSE_FACTOR = 5  # A time above this multiple of the 90th percentile is a pause, not a decision time.
LAPSE_TAIL = 0.05
LIMIT_WINDOW_FACTOR = 1.25  # The lapse window exceeds a time limit, so that a lapse can time out.


@dataclass(frozen=True)
class Scales:
    """Constants of the training data, which a fit keeps so that it treats other data alike.

    Attributes
    ----------
    longest_rt : float
        The longest response time in seconds, pauses excluded, by which the paper divides the previous time.
    rounds : int
        The last round, by which the paper divides the clocks.
    missing_rt : float
        The seconds imputed in a player's history for a pause, and for a missing time in a row without a limit.
    window : float
        The upper end in seconds of the uniform distribution of lapse times.
    pause_rt : float
        The seconds above which a time is a pause.
    lapse_tail : float
        The share of lapses whose times exceed ``window``.
    timed : bool
        False if the data have no response times. The scales in seconds are then 1.
    """

    longest_rt: float
    rounds: int
    missing_rt: float
    window: float
    pause_rt: float = inf
    lapse_tail: float = 0.0
    timed: bool = True

    @classmethod
    def from_experiment(cls, experiment: Experiment, impute_median: bool = False) -> Scales:
        """Compute the scales of a fit to an experiment.

        ``pause_rt`` is 5 times the 90th percentile of the times. ``window`` is the greater of 1.25 times the largest
        time limit and the longest time without a limit, pauses excluded, rounded up to two significant digits.

        Parameters
        ----------
        experiment : Experiment
            The training data.
        impute_median : bool
            Set ``missing_rt`` to the median time. By default it is ``window``, or the largest time limit if every
            time has a limit.

        Returns
        -------
        Scales
        """
        rounds, rt, limits = (
            int(experiment.table["round"].max()),
            experiment.positive_rt,
            experiment.time_limits,
        )
        if not experiment.timed:
            return cls(1.0, rounds, 1.0, 1.0, timed=False)
        pause_rt = PAUSE_FACTOR * float(np.nanquantile(rt, 0.9))
        is_regular = rt <= pause_rt
        missing_rt = float(limits[np.isfinite(limits)].max(initial=0))
        window = LIMIT_WINDOW_FACTOR * missing_rt
        if longest_unlimited := float(rt[is_regular & np.isinf(limits)].max(initial=0)):
            digits = 1 - floor(log10(longest_unlimited))
            ceiling = round(ceil(longest_unlimited * 10**digits) / 10**digits, digits)
            window = missing_rt = max(window, longest_unlimited, ceiling)
        if impute_median:
            missing_rt = float(np.median(rt[is_regular]))
        return cls(float(rt[is_regular].max()), rounds, missing_rt, window, pause_rt, LAPSE_TAIL)

    def impute_rt(self, rt: NDArray, time_limit: float | NDArray | None) -> NDArray:
        """Replace missing times and pauses with the values that players' histories use.

        Parameters
        ----------
        rt : numpy.ndarray
            Times in seconds, NaN where missing.
        time_limit : float, numpy.ndarray or None
            Limits in seconds that broadcast to ``rt``, with None or inf for no limit.

        Returns
        -------
        numpy.ndarray
            ``rt`` with the limit for each time-out, and ``missing_rt`` for each pause and other missing time.
        """
        is_regular = rt <= self.pause_rt
        if np.count_nonzero(is_regular) == is_regular.size:
            return rt.astype(float)
        imputed = np.where(is_regular, rt, self.missing_rt)
        if time_limit is None:
            return imputed
        return np.where(np.isnan(rt) & np.isfinite(time_limit), time_limit, imputed)


@dataclass(frozen=True)
class Outcome:
    """A finished round, as arrays with an entry per player.

    Attributes
    ----------
    choice : numpy.ndarray
        1 to cooperate, 0 to defect.
    rt : numpy.ndarray
        The response time in seconds: positive, and imputed where missing (see ``Scales.impute_rt``).
    n_cooperating, n_coplayers : numpy.ndarray
        The numbers of cooperating co-players and of all co-players.
    game : Game
        The payoffs. Where they differ between players, R, S, T and P are arrays.
    scales : Scales
        The constants of the training data.
    """

    choice: NDArray
    rt: NDArray
    n_cooperating: NDArray
    n_coplayers: NDArray
    game: Game
    scales: Scales

    @cached_property
    def share(self) -> NDArray:
        """The share of co-players who cooperated."""
        return self.n_cooperating / np.maximum(self.n_coplayers, 1)

    @cached_property
    def payoff(self) -> NDArray:
        """The player's earnings in points."""
        return self.game.payoff(self.choice, self.n_cooperating, self.n_coplayers)

    @cached_property
    def allocations(self) -> NDArray:
        """Eq. 4's allocations to self and to others, as two rows."""
        moves = self.choice, self.n_cooperating, self.n_coplayers
        return np.array([self.game.allocation_to_self(*moves), self.game.allocation_to_others(*moves)])


@dataclass(frozen=True)
class Now:
    """What is known at the start of a round. Arrays have an entry per player.

    Attributes
    ----------
    round : int
        The round, from 1.
    group_round : numpy.ndarray
        The rounds with these co-players in this supergame, including this one.
    experience : int
        The rounds played in any game, including this one.
    n_coplayers : numpy.ndarray
        The number of co-players.
    game : Game
        The payoffs. Where they differ between players, R, S, T and P are arrays.
    scales : Scales
        The constants of the training data.
    opening : numpy.ndarray or bool
        Whether the round starts a supergame after the player's first.
    rules : Rules
        The expected and the known horizon, and the noise.
    """

    round: int
    group_round: NDArray
    experience: int
    n_coplayers: NDArray
    game: Game
    scales: Scales
    opening: NDArray | bool = False
    rules: Rules = field(default_factory=Rules)


def _get_memory(memory: Any, _: Outcome | Now) -> Any:
    return memory


@dataclass(frozen=True)
class Regressor:
    """A number per player that is updated after each round. Fitting, prediction and simulation all run it.

    Attributes
    ----------
    name : str
        Its name in formulas.
    update : callable
        Maps the memory and the finished round (an ``Outcome``) to the new memory. It receives arrays with an entry
        per player, must treat the entries independently, and may modify the memory in place.
    start : float or tuple of float
        The memory before round 1. With a tuple, the memory unpacks into as many arrays.
    read : callable
        Maps the memory and the round about to be played (a ``Now``) to the regressor's value.
    meaning : str
        A one-line description for tables.
    persistent : bool
        Whether the memory carries over into a new supergame. By default it returns to ``start``.

    Examples
    --------
    >>> streak = cd.Regressor("streak", lambda streak, last: (streak + 1) * last.choice)
    >>> cd.features.compute(cd.load("demo"), [streak]).columns.tolist()
    ['streak']
    """

    name: str
    update: Callable[[Any, Outcome], Any] = _get_memory
    start: float | tuple[float, ...] = 0.0
    read: Callable[[Any, Now], Any] = _get_memory
    meaning: str = ""
    persistent: bool = False

    @property
    def has_memory(self) -> bool:
        """Whether it has an ``update``. A clock has none, and depends on ``Now`` alone."""
        return self.update is not _get_memory
