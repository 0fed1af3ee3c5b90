"""Simulate rival accounts of how players respond to a limit on the total response time."""

from functools import partial
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import validate_count, validate_seconds
from ..ddm.sampling import sample_trial_parameters
from ..ddm.streams import derive_keys
from ..design import Design
from ..models.fit import Fit
from ..schedules import get_schedule
from .agent_batch import AgentBatch
from .borrowing import build_population
from .rounds import play_rounds, split_runs

_MIN_DECISION_TIME = 1e-6  # Seconds. The deadline of an agent whose t0 alone reaches the limit.


class _TimeLimitedAgents(AgentBatch):
    """Agents under the total time ``limit``. The other settings are those of ``simulate_time_limit``."""

    def __init__(self, *args: object, limit: float, force_response: bool, caution_factor: float) -> None:
        super().__init__(*args)  # type: ignore[arg-type]
        self.limit, self.force_response, self.caution_factor = limit, force_response, caution_factor
        self.last_choice: NDArray | None = None

    def sample_responses(
        self, parameters: NDArray, keys: NDArray, deadline: float | NDArray
    ) -> tuple[NDArray, NDArray]:
        """Return each agent's choice and uncensored time, which is the time that their history records."""
        parameters = np.vstack([parameters[0] * self.caution_factor, parameters[1:]])
        # The deadline depends on this trial's t0. The key is that of ``ddm.decisions.sample_decisions``.
        if parameters[4:].any():
            parameters = np.array([parameters[0], *sample_trial_parameters(parameters, derive_keys(keys, 0))])
        if self.force_response:
            deadline = np.maximum(self.limit - parameters[3], _MIN_DECISION_TIME)
        choice, rt = super().sample_responses(parameters, keys, deadline)
        if self.force_response:
            rt = np.minimum(rt, np.nextafter(self.limit, 0))
        elif self.last_choice is not None:
            choice = np.where(rt >= self.limit, self.last_choice, choice)
        self.last_choice = choice
        return choice, rt


def simulate_time_limit(
    fit: Fit,
    design: Design,
    limit: float | None,
    runs: int = 1,
    seed: int = 0,
    *,
    force_response: bool = False,
    caution_factor: float = 1.0,
) -> pd.DataFrame:
    """Simulate a game in closed loop, under a time limit whose time-outs repeat the player's previous choice.

    By default the agents do not adapt: they decide as without a limit, and their histories keep the times that they
    would have taken. A time-out in the first round keeps the agent's own choice.

    Parameters
    ----------
    fit : Fit
        The model of the agents, fitted to response times. It borrows nothing from other studies.
    design : Design
        The game, with no scripted or absent players, given first moves, ``deadline`` or ``time_limit``.
    limit : float or None
        Seconds of total response time, ``t0`` included, or None for no limit.
    runs : int
        The number of games, each with its own posterior draw.
    seed : int
        The random seed. Calls with the same seed share random numbers.
    force_response : bool
        At the limit, take the nearer boundary and do not time out, as in the DDM paper.
    caution_factor : float
        A positive factor on every decision's boundary separation. The drift rate stays as it is.

    Returns
    -------
    pandas.DataFrame
        ``run``, ``player`` (an index into ``design.players``), ``round``, ``choice`` and ``rt`` (seconds; NaN for a
        time-out).

    Raises
    ------
    ValueError
        If an argument is out of range, ``fit`` has no times, or ``design`` has one of the settings above.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=5)
    >>> games = cd.forecasting.simulate_time_limit(cd.published(), design, 3, force_response=True)
    >>> bool((games["rt"] < 3).all())
    True
    """
    validate_seconds("limit", limit)
    validate_count("runs", runs, 1)
    if not (isinstance(caution_factor, Real) and 0 < caution_factor < np.inf):
        raise ValueError(f"caution_factor must be a positive number, not {caution_factor!r}")
    if not fit.scales.timed:
        raise ValueError(
            f"The model {fit.model.name!r} was fitted without response times, so it cannot time out"
        )
    is_set = {
        "scripted players": design.scripted,
        "absent players": not design.presence[design.start_round - 1 :].all(),
        "first_round": design.first_round,
        "deadline": any(get_schedule(design.deadline).values()),
        "time_limit": design.has_time_limit,
    }
    if settings := [name for name, value in is_set.items() if value]:
        raise ValueError(f"simulate_time_limit needs a design with no {' or '.join(settings)}")
    limit = limit or np.inf
    population = build_population(fit, design, runs, seed, "none")
    factory = partial(
        _TimeLimitedAgents, limit=limit, force_response=force_response, caution_factor=caution_factor
    )
    batches = [
        [
            (result["choice"], result["rt"])
            for result in play_rounds(population, design, batch, seed, agent_factory=factory)
        ]
        for batch in split_runs(design, runs)
    ]
    choice, rt = np.concatenate(batches, axis=-1).transpose(1, 3, 2, 0).reshape(2, -1)
    index = pd.MultiIndex.from_product(
        [range(runs), range(len(design.players)), design.played_rounds], names=["run", "player", "round"]
    )
    return index.to_frame(index=False).assign(choice=choice.astype(int), rt=np.where(rt < limit, rt, np.nan))
