"""Exact draws of choices and times, with no time step.

The choice comes from Eq. 7. Given the choice, the time is drawn by rejection. Proposals are the times at which
the process would reach that boundary were the other one absent, an inverse Gaussian, and each is accepted with the
probability that the other boundary was not reached first. A draw needs at most two proposals on average.
"""

from math import pi, sqrt

import numpy as np

from . import simd
from .cumulative import compute_lower_cdf, compute_lower_probability_array
from .density import fill_density
from .observations import BLOCK_LENGTH, BLOCK_SIZE, CHOICE, EXPONENT, FACTOR, FIELD_LENGTH, T0, TIME, A, V, Z
from .simd import kernel, subroutine
from .streams import advance_key, draw_scalar_uniform
from .vectors import LANE_COUNT, load, store, where

_PROPOSAL_COUNTER = 2  # The first of a proposal's four counters, after those of the choice and the deadline.
_TRIAL_COUNTER = 2**32  # The first counter for trial parameters, beyond any that the rejection loop reaches.
# More fields of a block of pending rows: |m|, and four uniform variates.
_SPEED, _UNIFORMS = BLOCK_LENGTH, BLOCK_LENGTH + FIELD_LENGTH


@subroutine
def _propose_times(block: np.ndarray, keys: np.ndarray) -> None:
    """Write to TIME a passage time to the boundary at distance Z for each of ``keys``, or -1 if it is rejected."""
    for draw in range(4):
        uniforms = block[_UNIFORMS + draw * FIELD_LENGTH :]
        for j in range(len(keys)):
            uniforms[j] = draw_scalar_uniform(keys[j], _PROPOSAL_COUNTER + draw)
        store(uniforms, len(keys), 0.5)
    for j in range(0, len(keys), LANE_COUNT):
        speed, w = load(block, _SPEED + j), load(block, Z + j)
        sine = simd.sinpi(0.5 * load(block, _UNIFORMS + FIELD_LENGTH + j))
        chi2 = -2 * simd.log(load(block, _UNIFORMS + j)) * (sine * sine)
        u = 2 * w * w / (2 * w * speed + chi2 + sqrt(chi2 * (chi2 + 4 * w * speed)))
        is_other_root = load(block, _UNIFORMS + 2 * FIELD_LENGTH + j) * (w + speed * u) > w
        store(block, TIME + j, where(is_other_root, w * w / (speed * speed * u), u))
    fill_density(block, len(keys), np.bool_(False), np.int64(1))
    for j in range(0, len(keys), LANE_COUNT):
        u, w = load(block, TIME + j), load(block, Z + j)
        factor, exponent = load(block, FACTOR + j), load(block, EXPONENT + j)
        acceptance = factor * simd.exp(exponent + 0.5 * w * w / u) * u * sqrt(2 * pi * u) / w
        store(block, TIME + j, where(load(block, _UNIFORMS + 3 * FIELD_LENGTH + j) > acceptance, -1.0, u))


@kernel
def sample_first_passage(
    m: np.ndarray, z: np.ndarray, deadline: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's choice and normalised time. At its ``deadline`` a process takes the nearer boundary."""
    choice, times = np.empty(len(m), np.int64), np.empty(len(m))
    block, probability = np.empty(_UNIFORMS + 4 * FIELD_LENGTH), compute_lower_probability_array(m, z)
    # The driftless, normalised process. The last two values only keep the lanes past the pending rows finite.
    for field, value in ((A, 1.0), (V, 0.0), (T0, 0.0), (CHOICE, 0.0), (Z, 0.5), (_SPEED, 1.0)):
        for j in range(0, BLOCK_SIZE, LANE_COUNT):
            store(block, field + j, value)
    key, row = np.empty(BLOCK_SIZE, np.uint64), np.empty(BLOCK_SIZE, np.uint64)
    speed, w, u = block[_SPEED:], block[Z:], block[TIME:]
    pending_count = started_count = 0
    while pending_count or started_count < len(m):
        # New rows replace the accepted ones, so that the block stays full.
        new_count = min(BLOCK_SIZE - pending_count, len(m) - started_count)
        for j in range(new_count):
            slot, index = np.uint64(pending_count + j), np.uint64(started_count + j)
            choice[index] = is_upper = draw_scalar_uniform(keys[index], 0) > probability[index]
            speed[slot], w[slot], key[slot], row[slot] = (
                abs(m[index]),
                abs(is_upper - z[index]),
                keys[index],
                index,
            )
        row_count, started_count, pending_count = pending_count + new_count, started_count + new_count, 0
        _propose_times(block, key[:row_count])
        for j in range(row_count):
            times[row[j]], slot = u[j], np.uint64(pending_count)
            speed[slot], w[slot], key[slot], row[slot] = speed[j], w[j], advance_key(key[j], 4), row[j]
            pending_count += u[j] < 0

    for i in range(len(m)):
        if times[i] > deadline[i]:
            times[i] = deadline[i]
            low = compute_lower_cdf(0.0, m[i], z[i], times[i])
            high = compute_lower_cdf(1.0, m[i], z[i], times[i])
            middle = compute_lower_cdf(0.5, m[i], z[i], times[i])
            choice[i] = low + draw_scalar_uniform(keys[i], 1) * (high - low) > middle
    return choice, times


@kernel
def sample_trial_parameters(
    parameters: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one trial's v, z and t0 for each column of ``parameters`` (a, v, z, t0, sv, sz, st0)."""
    v, z, t0 = np.empty(len(keys)), np.empty(len(keys)), np.empty(len(keys))
    for i in range(len(keys)):
        radius = sqrt(-2 * simd.log(draw_scalar_uniform(keys[i], _TRIAL_COUNTER)))
        normal = radius * simd.sinpi(draw_scalar_uniform(keys[i], _TRIAL_COUNTER + 1) - 0.5)  # Box-Muller.
        v[i] = parameters[1, i] + parameters[4, i] * normal
        z[i] = parameters[2, i] + parameters[5, i] * (draw_scalar_uniform(keys[i], _TRIAL_COUNTER + 2) - 0.5)
        t0[i] = parameters[3, i] + parameters[6, i] * draw_scalar_uniform(keys[i], _TRIAL_COUNTER + 3)
    return v, z, t0
