"""Choice probabilities and random decisions for simulation and prediction, lapses included.

``parameters`` has the rows a, v, z, t0 and optionally sv, sz, st0, with one column per decision. ``lapse`` and
``deadline`` are each a float or an array with one value per decision.
"""

import numpy as np
from numpy.typing import NDArray

from .cumulative import (
    compute_lower_cdf_array,
    compute_lower_probability_array,
    compute_marginal_choice_probability,
)
from .lapses import compute_lapse_quantile
from .sampling import sample_first_passage, sample_trial_parameters
from .simd import kernel
from .streams import derive_keys, draw_uniform


def compute_cooperation_probability(
    parameters: NDArray, lapse: float | NDArray, deadline: float | NDArray = np.inf
) -> NDArray:
    """Return each decision's probability of cooperating."""
    m, w = _reflect_parameters(np.ascontiguousarray(parameters))
    if len(parameters) > 4 and np.count_nonzero(parameters[4:6]):
        a = parameters[0]
        sm, sw = parameters[4] * a, parameters[5].copy()
        probability = compute_marginal_choice_probability(m, w, deadline / a**2, sm, sw)
    elif np.count_nonzero(deadline < np.inf):
        probability = compute_lower_cdf_array(0.5, m, w, deadline / parameters[0] ** 2)
    else:
        probability = compute_lower_probability_array(m, w)
    return (1 - lapse) * probability + lapse / 2 if np.count_nonzero(lapse) else probability


@kernel
def _reflect_parameters(parameters: NDArray) -> tuple[NDArray, NDArray]:
    """Return the normalised drift and start of the process whose lower boundary is cooperation."""
    return -parameters[1] * parameters[0], 1 - parameters[2]


def sample_decisions(
    parameters: NDArray,
    lapse: float | NDArray,
    window: float,
    tail: float,
    keys: NDArray,
    deadline: float | NDArray = np.inf,
) -> tuple[NDArray, NDArray]:
    """Return a choice and a response time for each of ``keys``. A deadline truncates lapse times too."""
    choice, rt, t0 = sample_diffusion(parameters, derive_keys(keys, 0), deadline)
    if np.count_nonzero(lapse):
        lapsed = np.flatnonzero(draw_uniform(keys, 1) < lapse)
        choice[lapsed] = draw_uniform(keys[lapsed], 2) < 0.5
        times = compute_lapse_quantile(draw_uniform(keys[lapsed], 3), window, tail)
        rt[lapsed] = np.minimum(times, t0[lapsed] + np.broadcast_to(deadline, rt.shape)[lapsed])
    return choice, rt


def sample_diffusion(
    parameters: NDArray, keys: NDArray, deadline: float | NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the choice, response time and non-decision time of one trial without lapses for each of ``keys``."""
    a, v, z, t0 = parameters[0], parameters[1], parameters[2], parameters[3]
    if len(parameters) > 4 and np.count_nonzero(parameters[4:]):
        v, z, t0 = sample_trial_parameters(np.ascontiguousarray(parameters), keys)
    time_scale = a * a
    choice, time = sample_first_passage(v * a, z, deadline / time_scale, keys)
    time *= time_scale
    if np.count_nonzero(deadline < np.inf):
        time = np.minimum(time, deadline)
    return choice, t0 + time, t0
