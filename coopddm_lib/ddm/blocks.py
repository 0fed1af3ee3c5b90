"""The likelihood of one block of observations (see ``observations``) and its gradient, lapses included.

A caller reads the observations with ``read_observations``, writes the parameters, and calls ``evaluate_block``. That
takes the fastest method that applies: the density or the choice probability, the closed forms of ``intervals``, or
``quadrature``.
"""

from math import inf

import numpy as np
from numpy.typing import NDArray

from . import simd
from .density import LOG_ZERO, compute_choice_probability, fill_density, reflect_parameters
from .intervals import WORKSPACE_LENGTH, fill_interval_likelihood
from .lapses import fill_lapse_likelihood
from .observations import (
    CHOICE,
    CHOICE_ONLY,
    COMPLETED,
    D_A,
    D_ST0,
    D_SV,
    D_SZ,
    D_T0,
    D_V,
    D_Z,
    ERROR,
    EXPONENT,
    FACTOR,
    FIELD_LENGTH,
    LAPSE,
    RESOLUTION,
    ROUNDED,
    ST0,
    STAMPED,
    SV,
    SZ,
    TIME,
    TIMED,
    A,
    V,
    Z,
)
from .quadrature import integrate_rows
from .simd import expanded_subroutine, inline_subroutine, subroutine
from .vectors import LANE_COUNT, Vector, broadcast, has_any, load, store, sum_lanes, where

_TOLERANCE = 3e-7  # The largest accepted error bound of a closed form, relative to the likelihood.


@expanded_subroutine
def allocate_block() -> tuple[NDArray, NDArray]:
    """Return a block, and the buffer of row indices that ``evaluate_block`` takes."""
    return np.empty(WORKSPACE_LENGTH), np.empty(FIELD_LENGTH, np.int64)


@subroutine
def copy_values(target: NDArray, source: NDArray, count: int) -> None:
    """Copy the first ``count`` values, several times faster than numba's slice assignment."""
    for i in range(count):
        target[i] = source[i]


@subroutine
def read_observations(
    block: NDArray, start: int, kind: NDArray, choice: NDArray, time: NDArray, resolution: NDArray
) -> int:
    """Copy the run of observations of one kind from ``start``, as far as it fits ``block``, and return its length."""
    kind, difference = kind[start : start + FIELD_LENGTH], np.int8(0)
    for i in range(len(kind)):  # Vectorises, unlike the search below.
        difference = np.int8(difference | kind[i] ^ kind[0])
    count = 1 if difference else len(kind)
    while count < len(kind) and kind[count] == kind[0]:
        count += 1
    copy_values(block[CHOICE:], choice[start:], count)
    copy_values(block[TIME:], time[start:], count)
    if kind[0] == ROUNDED or kind[0] == STAMPED:
        copy_values(block[RESOLUTION:], resolution[start:], count)
    return count


@expanded_subroutine
def evaluate_block(
    block: NDArray,
    rows: NDArray,
    count: int,
    kind: int,
    parameter_count: int,
    lapse: float,
    window: float,
    tail: float,
) -> None:
    """Write the likelihood of ``count`` rows of ``kind`` and its log gradient to the output fields of ``block``.

    ``parameter_count`` is 4, or 7 with sv, sz and st0. ``rows`` is overwritten. The other arguments are those of
    ``compute_log_likelihood``.
    """
    has_sv, has_sz, has_st0 = _prepare_block(block, count, parameter_count)
    if lapse > 0:
        fill_lapse_likelihood(block, count, kind, window, tail)
    pending_count = 0
    if kind == TIMED and not has_sz and not has_st0:
        fill_density(block, count, has_sv, np.int64(1))
    elif has_sv or has_sz or kind == COMPLETED:
        pending_count = count
        for i in range(count):
            rows[i] = i
    elif kind == CHOICE_ONLY:
        _fill_choice_probability(block, count)
    else:
        fill_interval_likelihood(block, rows, count, kind, has_st0)
        pending_count = _find_inaccurate_rows(block, rows, count, lapse)
    if pending_count:
        integrate_rows(block, rows[:pending_count], kind, parameter_count > 4)
    d_lapse = D_A + parameter_count * FIELD_LENGTH
    if lapse > 0:
        _mix_lapses(block, count, d_lapse, lapse)
    else:
        _mark_impossible_rows(block, count, d_lapse)


@subroutine
def sum_log_likelihood(block: NDArray, count: int) -> float:
    """Return the total log likelihood of ``count`` evaluated rows, with one logarithm for the product of each lane."""
    for i in range(count, count + -count % LANE_COUNT):
        block[EXPONENT + i], block[FACTOR + i] = 0.0, 1.0
    total, product, binary_exponent = broadcast(0.0), broadcast(1.0), broadcast(0.0)
    for i in range(0, count, LANE_COUNT):
        mantissa, exponent = simd.frexp(load(block, FACTOR + i))
        total += load(block, EXPONENT + i)
        product, binary_exponent = product * mantissa, binary_exponent + exponent
    return sum_lanes(total + simd.log(product) + simd.LOG_2 * binary_exponent)


@inline_subroutine
def _has_nonzero(block: NDArray, field: int, count: int) -> bool:
    """Return whether any of the first ``count`` values of ``field``, in whole vectors, differs from 0."""
    total = broadcast(0.0)
    for i in range(0, count, LANE_COUNT):
        total += abs(load(block, field + i))
    return sum_lanes(total) != 0


@subroutine
def _prepare_block(block: NDArray, count: int, parameter_count: int) -> tuple[bool, bool, bool]:
    """Pad the last vector of each input with the last row. Return whether sv, sz and st0 are nonzero in any row."""
    for i in range(count, count + -count % LANE_COUNT):
        for field in range(0, A + parameter_count * FIELD_LENGTH, FIELD_LENGTH):
            block[field + i] = block[field + count - 1]
    if parameter_count == 4:
        return False, False, False
    for field in (D_SV, D_SZ, D_ST0):  # The methods that ignore a parameter do not write its derivative.
        for i in range(0, count, LANE_COUNT):
            store(block, field + i, 0.0)
    return _has_nonzero(block, SV, count), _has_nonzero(block, SZ, count), _has_nonzero(block, ST0, count)


@subroutine
def _fill_choice_probability(block: NDArray, count: int) -> None:
    """Write the probability of CHOICE_ONLY rows and its log gradient to ``block``."""
    for i in range(0, count, LANE_COUNT):
        choice, a = load(block, CHOICE + i), load(block, A + i)
        sign, drift, w, complement = reflect_parameters(choice, load(block, V + i), load(block, Z + i))
        exponent, factor, d_m, d_w = compute_choice_probability(drift * a, w, complement)
        store(block, EXPONENT + i, exponent)
        store(block, FACTOR + i, factor)
        store(block, D_A + i, d_m * drift)
        store(block, D_V + i, sign * d_m * a)
        store(block, D_Z + i, sign * d_w)
        store(block, D_T0 + i, 0.0)


@subroutine
def _find_inaccurate_rows(block: NDArray, rows: NDArray, count: int, lapse: float) -> int:
    """List in ``rows`` those whose closed form may exceed ``_TOLERANCE``, and return their count."""
    pending_count = 0
    for i in range(0, count, LANE_COUNT):
        likelihood = where(load(block, EXPONENT + i) == 0, load(block, FACTOR + i), 0.0)
        if lapse > 0:
            likelihood += lapse / (1 - lapse) * load(block, LAPSE + i)
        is_accurate = load(block, ERROR + i) <= _TOLERANCE * likelihood
        if has_any(~is_accurate):
            store(block, ERROR + i, where(is_accurate, 0.0, inf))
            for row in range(i, min(i + LANE_COUNT, count)):
                rows[pending_count] = row
                pending_count += block[ERROR + row] > 0
    return pending_count


@inline_subroutine
def _weight_results(block: NDArray, i: int, d_lapse: int, share: Vector) -> Vector:
    """Multiply the derivatives before the field ``d_lapse`` by the diffusion's ``share`` of the likelihood at ``i``.

    Where the diffusion is impossible, EXPONENT becomes -inf and the share 0. Return that share.
    """
    exponent = load(block, EXPONENT + i)
    store(block, EXPONENT + i, where(exponent > LOG_ZERO, exponent, -inf))
    share = where(exponent > LOG_ZERO, share, 0.0)
    for index in range(D_A + i, d_lapse, FIELD_LENGTH):
        store(block, index, where(share > 0, share * load(block, index), 0.0))  # It may have overflowed.
    return share


@subroutine
def _mark_impossible_rows(block: NDArray, count: int, d_lapse: int) -> None:
    """Finish a block without lapses, with 0 as the derivative in the field ``d_lapse``."""
    for i in range(0, count, LANE_COUNT):
        store(block, d_lapse + i, 0.0)
        if has_any(~(load(block, EXPONENT + i) > LOG_ZERO)):
            _weight_results(block, i, d_lapse, broadcast(1.0))


@subroutine
def _mix_lapses(block: NDArray, count: int, d_lapse: int, lapse: float) -> None:
    """Replace the diffusion's likelihood and log gradient with the mixture's, and write the field ``d_lapse``."""
    for i in range(0, count, LANE_COUNT):
        # With a lapse term no rescaling is needed: the exponent is bounded above, and underflow is harmless.
        exponent, has_lapse = load(block, EXPONENT + i), lapse * load(block, LAPSE + i) > 0
        if has_any(~(exponent == 0)):
            store(block, FACTOR + i, load(block, FACTOR + i) * simd.exp(where(has_lapse, exponent, 0.0)))
            store(block, EXPONENT + i, where(has_lapse, 0.0, exponent))
    for i in range(0, count, LANE_COUNT):
        diffusion_term = (1 - lapse) * load(block, FACTOR + i)
        total = diffusion_term + lapse * load(block, LAPSE + i)
        share = _weight_results(block, i, d_lapse, diffusion_term / total)
        store(block, FACTOR + i, total)
        store(block, d_lapse + i, (1 - share) * (1 / lapse) - share * (1 / (1 - lapse)))
