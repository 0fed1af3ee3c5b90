"""The likelihood of any observation under any parameters, by numerical integration of the density.

``sv`` is integrated in closed form. ``st0`` and the observation's kind make a piecewise polynomial weight on
the decision time, which is integrated by Gauss-Legendre panels sized from the density's exponent. ``sz`` is
integrated by adaptive Gauss-Lobatto panels. All terms are positive and scaled by their largest exponent, so
the relative error stays near 1e-8 in the tails too.
"""

from math import exp, inf, pi, sqrt
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from . import simd
from .density import LOG_ZERO, fill_density
from .observations import (
    BLOCK_LENGTH,
    CENSORED,
    CHOICE,
    CHOICE_ONLY,
    COMPLETED,
    D_A,
    D_SV,
    D_T0,
    D_V,
    D_Z,
    EXPONENT,
    FACTOR,
    FIELD_LENGTH,
    RESOLUTION,
    ROUNDED,
    ST0,
    STAMPED,
    SV,
    SZ,
    T0,
    TIME,
    TIMED,
    A,
    V,
    Z,
    compute_recording_error,
    get_half_width,
)
from .simd import expanded_subroutine, inline_subroutine, kernel, subroutine
from .vectors import LANE_COUNT, Vector, broadcast, find_largest_lane, load, store, sum_lanes, where

# Row n has the Gauss-Legendre rule of n nodes on [0, 1], padded to whole vectors.
_MAX_ORDER = 8
_GAUSS_NODES, _GAUSS_WEIGHTS = np.zeros((2, _MAX_ORDER + 1, _MAX_ORDER))
for _n in (4, 6, 8):
    _GAUSS_NODES[_n, :_n], _GAUSS_WEIGHTS[_n, :_n] = (legendre.leggauss(_n) + np.array([[1], [0]])) / 2
# The Gauss-Lobatto rule on [0, 1]. Like the largest Gauss-Legendre rule, it is exact to degree 15.
_LOBATTO_ROOTS = np.array([-1, *legendre.Legendre.basis(8).deriv().roots().real, 1])
_LOBATTO_NODES = (_LOBATTO_ROOTS + 1) / 2
_LOBATTO_WEIGHTS = 1 / (72 * legendre.Legendre.basis(8)(_LOBATTO_ROOTS) ** 2)
# The last two Legendre coefficients of the interpolant, which are small where the integrand is resolved.
_NULL_RULES = np.linalg.inv(legendre.legvander(_LOBATTO_ROOTS, 8))[7:].copy()

_MAX_DECAY = 21.0  # Time panels end where the log density is this far below its maximum.
_MIN_DISTANCE = 1e-9  # The closest that sz brings the starting point to a boundary.
# Bounds on the work for one row. They bind only far outside any fitted range, such as early in NUTS's warm-up.
_MAX_TIME_PANELS, _MAX_DEPTH, _MAX_NODES, _MAX_EVALUATIONS = 100, 40, 16392, 60_000
_MIN_EXPONENT = -1e4  # A range of starting points with a lower log density is not refined.

# The node buffer is a block with longer fields, whose rows are the nodes.
_SPACING = -(-(_MAX_NODES + _MAX_ORDER) // FIELD_LENGTH)
_CHOICE, _TIME, _A, _V, _Z, _T0, _SV = (field * _SPACING for field in (CHOICE, TIME, A, V, Z, T0, SV))
_EXPONENT, _FACTOR, _D_A, _D_V, _D_Z, _D_T0, _D_SV = (
    field * _SPACING for field in (EXPONENT, FACTOR, D_A, D_V, D_Z, D_T0, D_SV)
)
# It has four more fields: the node's quadrature weight in time, the size of a discontinuity in the time weight, the
# quadrature weight of its starting point, and that point's offset in units of sz.
_WEIGHT, _JUMP, _SHARE, _OFFSET, _BUFFER_LENGTH = (
    (BLOCK_LENGTH + k * FIELD_LENGTH) * _SPACING for k in range(5)
)
_START, _DISTANCE, _MODE, _MASS = range(4)  # Rows of the table of a panel's starting points.


@kernel
def integrate_rows(block: NDArray, rows: NDArray, kind: int, has_variability: bool) -> None:
    """Write the likelihood and log gradient of ``rows`` to ``block``. It has sv, sz and st0 if ``has_variability``."""
    nodes, knots, stack = np.empty(_BUFFER_LENGTH), np.empty(6), np.empty((_MAX_DEPTH + 1, 2))
    # ``totals`` follows the fields of a block: an exponent, the integral, and its seven derivatives.
    totals, points, ends = np.empty(9), np.ones((4, 9 + LANE_COUNT)), np.empty(9, np.int64)
    for row in rows:
        a, v, z, t0 = block[A + row], block[V + row], block[Z + row], block[T0 + row]
        sv = sz = st0 = 0.0
        if has_variability:
            sv, sz, st0 = block[SV + row], block[SZ + row], block[ST0 + row]
        resolution = block[RESOLUTION + row]
        t, half_width = block[TIME + row] - t0, get_half_width(kind, resolution)
        if kind == CHOICE_ONLY or (kind == COMPLETED and t == inf):
            weight_kind, t, st0 = CENSORED, 0.0, 0.0
        else:
            weight_kind = kind
        # Differences over a negligible st0 would cancel, and its midpoint is accurate to second order.
        is_negligible = st0 <= max(1e-6 * t, 1e-5 * half_width)
        if is_negligible:
            t, st0 = t - 0.5 * st0, 0.0
        elif t > st0:
            st0 = t - (t - st0)  # The distance between the knots after rounding.
        _fill_knots(knots, weight_kind, t, half_width, st0)
        for field in range(9):
            totals[field] = 0.0 if field else LOG_ZERO
        for side in range(2):
            if kind == CENSORED or side == block[CHOICE + row]:
                observation = (weight_kind, t, resolution, st0)
                process = (a, v, z, sv, sz, float(side))
                _integrate_start(totals, observation, process, knots, nodes, stack, points, ends)
        if is_negligible:
            totals[8] = 0.5 * totals[5]
        is_positive = totals[1] > 0 and totals[0] > LOG_ZERO
        block[EXPONENT + row] = totals[0] if is_positive else LOG_ZERO
        block[FACTOR + row] = totals[1] if is_positive else 1.0
        for field in range(2, 9):
            block[EXPONENT + field * FIELD_LENGTH + row] = totals[field] / totals[1] if is_positive else 0.0


@inline_subroutine
def _fill_knots(knots: NDArray, kind: int, t: float, half_width: float, st0: float) -> None:
    """Write the sorted decision times between which the time weight is a polynomial, with repeats."""
    middle = t if kind == STAMPED else t + half_width
    knots[0] = -inf if kind == COMPLETED else t - half_width - st0
    knots[1] = min(middle - st0, t - half_width)
    knots[2] = min(max(middle - st0, t - half_width), t + half_width - st0)
    knots[3] = max(min(middle, t + half_width - st0), t - half_width)
    knots[4] = max(middle, t + half_width - st0)
    knots[5] = inf if kind == CENSORED else t + half_width
    knots[2], knots[3] = min(knots[2], knots[3]), max(knots[2], knots[3])


@expanded_subroutine
def _integrate_start(
    totals: NDArray,
    observation: tuple,
    process: tuple,
    knots: NDArray,
    nodes: NDArray,
    stack: NDArray,
    points: NDArray,
    ends: NDArray,
) -> None:
    """Add one boundary's integral to ``totals``, bisecting the range of starting points until it is resolved.

    ``stack`` holds the pending panels, as offsets from z in units of sz. ``points`` and ``ends`` have a column for
    each starting point of a panel.
    """
    a, v, z, sv, sz, choice = process
    drift = -v if choice else v
    point_count = 9 if sz > 0 else 1
    stack[0, 0], stack[0, 1] = -0.5, 0.5
    depth, evaluation_count = 1, 0
    while depth:
        depth -= 1
        low, high = stack[depth, 0], stack[depth, 1]
        width = high - low
        node_count: Any = np.int64(0)  # A literal 0 would compile the callees a second time.
        for j in range(point_count):
            start = z + sz * (low + width * _LOBATTO_NODES[j])
            start = min(max(start, min(z, _MIN_DISTANCE)), max(z, 1 - _MIN_DISTANCE))
            points[_START, j], points[_DISTANCE, j] = start, a * abs(choice - start)
        for j in range(0, point_count, LANE_COUNT):
            rise, fall, decay = _describe_log_density(a, drift, load(points[_DISTANCE], j), sv)
            mode = broadcast(0.0)
            for _ in range(4 if sv > 0 else 1):  # A fixed-point iteration.
                growth = 1 + sv * sv * mode
                mode = sqrt(rise / (fall / (growth * growth) + decay))
            store(points[_MODE], j, mode)
        for j in range(point_count):
            shape, first = _describe_log_density(a, drift, points[_DISTANCE, j], sv), node_count
            ends[j] = node_count = _add_time_nodes(
                nodes, first, observation, knots, shape, points[_MODE, j], sv
            )
            for k in range(first, node_count, LANE_COUNT):
                store(nodes, _Z + k, points[_START, j])
                store(nodes, _SHARE + k, width * _LOBATTO_WEIGHTS[j] if sz > 0 else 1.0)
                store(nodes, _OFFSET + k, low + width * _LOBATTO_NODES[j] if sz > 0 else 0.0)
        exponent = _evaluate_nodes(nodes, node_count, a, v, sv, choice)
        evaluation_count += node_count + 100  # A panel's overhead is that of about 100 nodes.
        total, d_a, d_v, d_z, d_t0, d_sv, d_sz, d_st0 = _sum_nodes(nodes, node_count, exponent, observation)
        if exponent > totals[0]:
            rescale, totals[0] = exp(totals[0] - exponent), exponent
            for field in range(1, 9):
                totals[field] *= rescale
        scale = exp(exponent - totals[0])

        null7 = null8 = 0.0
        for j in range(point_count):
            mass = 0.0
            for k in range(ends[j - 1] if j else 0, ends[j]):
                mass += nodes[np.uint64(_FACTOR + k)]
            points[_MASS, j] = mass
            null7, null8 = null7 + _NULL_RULES[0, j] * mass, null8 + _NULL_RULES[1, j] * mass
        error = abs(null7) + abs(null8)
        is_unresolved = sz > 0 and error > 1e-4 * total / width and error * width * scale > 1e-8 * totals[1]
        if (
            is_unresolved
            and depth < _MAX_DEPTH
            and evaluation_count < _MAX_EVALUATIONS
            and exponent > _MIN_EXPONENT
        ):
            # The larger half is taken first, so that the smaller is judged against most of the total.
            larger = (
                depth + 1
                if points[_MASS, 0] + points[_MASS, 2] >= points[_MASS, 6] + points[_MASS, 8]
                else depth
            )
            smaller, middle = 2 * depth + 1 - larger, low + 0.5 * width
            stack[larger, 0], stack[larger, 1], stack[smaller, 0], stack[smaller, 1] = (
                low,
                middle,
                middle,
                high,
            )
            depth += 2
            continue

        if sz > min(z, 1 - z):  # Near a boundary the derivative in z is singular: integrate by parts.
            d_z, d_sz = (
                (points[_MASS, 8] - points[_MASS, 0]) / sz,
                (high * points[_MASS, 8] - low * points[_MASS, 0] - total) / sz,
            )
        for field, term in enumerate((total, d_a, d_v, d_z, d_t0, d_sv, d_sz, d_st0)):
            totals[field + 1] += scale * term


@inline_subroutine
def _add_node(nodes: NDArray, count: int, t: float, weight: float, jump: float) -> int:
    """Append a node unless the buffer is full, and return the new node count."""
    fields = nodes[np.uint64(count) :]
    fields[_TIME], fields[_WEIGHT], fields[_JUMP] = t, weight, jump
    return min(count + 1, _MAX_NODES)


@inline_subroutine
def _describe_log_density(
    a: float, drift: float, distance: Vector, sv: float
) -> tuple[Vector, Vector, float]:
    """Return ``rise``, ``fall`` and ``decay`` for a ``drift`` away from the chosen boundary, at ``distance`` from it.

    Up to a constant and a power of t, the log density is ``-rise/t - fall·t/(1 + sv²t) - decay·t``.
    """
    tilted_drift = drift - sv * sv * distance
    return 0.5 * distance * distance, 0.5 * tilted_drift * tilted_drift, 0.5 * (pi / a) ** 2


@inline_subroutine
def _add_time_nodes(
    nodes: NDArray, count: int, observation: tuple, knots: NDArray, shape: tuple, mode: float, sv: float
) -> int:
    """Append the nodes of the time integral for one starting point, and return the new node count.

    ``shape`` comes from ``_describe_log_density``. That function is unimodal, so panels extend from its ``mode`` in
    both directions until it has fallen by ``_MAX_DECAY``.
    """
    kind, t, resolution, st0 = observation
    if kind == TIMED and st0 == 0:
        return _add_node(nodes, count, t, 1.0, 0.0)
    if is_constant := kind == TIMED or (st0 == 0 and kind != STAMPED):
        height = 1 / st0 if kind == TIMED else 1 / resolution if kind == ROUNDED else 1.0
        count = _add_node(nodes, count, knots[0], 0.0, height)
        count = _add_node(nodes, count, knots[5], 0.0, -height)

    variance, (rise, fall, decay) = sv * sv, shape
    for piece in range(5):
        low, high = max(knots[piece], 0.0), knots[piece + 1]
        if not high > low:
            continue
        # A short piece is covered from its left end, which saves the panel boundary at the mode.
        origin = (
            low if high < 2 * low and (high - low) ** 2 * rise < 8 * low**3 else min(max(mode, low), high)
        )
        if high < 2 * low and mode > high:
            origin = high
        peak = -inf
        for end in (high, low):
            position = origin
            for _ in range(_MAX_TIME_PANELS):
                if position == end:
                    break
                inverse, shrinkage = 1 / position, 1 / (1 + variance * position)
                level = -rise * inverse - (fall * shrinkage + decay) * position
                peak = max(peak, level)
                if not peak - level < _MAX_DECAY:
                    break
                # A panel spans at most a factor of 3 in time, 7 e-folds, or 3 standard deviations.
                slope = (rise * inverse * inverse - fall * shrinkage * shrinkage - decay) * (1 / 7)
                curvature = 2 / 9 * rise * inverse * inverse * inverse
                limit = (0.5 if end > position else 1.5) * inverse
                step = 1 / sqrt(limit * limit + (slope * slope + curvature) / (1 + 0.25 * (peak - level)))
                target = min(position + step, end) if end > position else max(position - step, end)
                span = target - position
                # Under a constant weight, fewer nodes are as accurate on a fraction of the longest step.
                order = (
                    8 if not is_constant or abs(span) > 0.5 * step else 6 if abs(span) > 0.15 * step else 4
                )
                for k in range(0, _MAX_ORDER, LANE_COUNT):
                    store(nodes, _TIME + count + k, position + span * load(_GAUSS_NODES[order], k))
                    store(nodes, _WEIGHT + count + k, abs(span) * load(_GAUSS_WEIGHTS[order], k))
                    store(nodes, _JUMP + count + k, 0.0)
                count = min(count + order, _MAX_NODES)
                position = target
    return count


@subroutine
def _evaluate_nodes(nodes: NDArray, count: int, a: float, v: float, sv: float, choice: float) -> float:
    """Write the density and its log gradient at each node, and return the largest exponent."""
    for field in (_TIME, _WEIGHT, _JUMP, _SHARE, _OFFSET):  # Pad the last vector with nodes of density 0.
        store(nodes, field + count, 0.0)
    store(nodes, _Z + count, 0.5)
    for k in range(0, count, LANE_COUNT):
        for field, value in ((_CHOICE, choice), (_A, a), (_V, v), (_T0, 0.0), (_SV, sv), (_D_SV, 0.0)):
            store(nodes, field + k, value)
    fill_density(nodes, count, sv > 0, np.int64(_SPACING))
    largest = broadcast(LOG_ZERO)
    for k in range(0, count, LANE_COUNT):
        largest = max(largest, load(nodes, _EXPONENT + k))
    return find_largest_lane(largest)


@subroutine
def _sum_nodes(nodes: NDArray, count: int, exponent: float, observation: tuple) -> tuple[float, ...]:
    """Return the integral and its derivatives, ordered as in a block and divided by ``exp(exponent)``.

    Each node's term of the time integral replaces its _FACTOR.
    """
    kind, t, resolution, st0 = observation
    total = d_a = d_v = d_z = d_t0 = d_sv = d_sz = d_st0 = broadcast(0.0)
    for k in range(0, count, LANE_COUNT):
        store(nodes, _FACTOR + k, load(nodes, _FACTOR + k) * simd.exp(load(nodes, _EXPONENT + k) - exponent))
    for k in range(0, count, LANE_COUNT):
        density = load(nodes, _FACTOR + k)
        weight, weight_d_t0, weight_d_st0 = _compute_weight(kind, load(nodes, _TIME + k) - t, resolution, st0)
        if kind == TIMED and st0 == 0:
            weight_d_t0 = load(nodes, _D_T0 + k)
        store(nodes, _FACTOR + k, density * load(nodes, _WEIGHT + k) * weight)
        density *= load(nodes, _SHARE + k)
        mass, jump = density * load(nodes, _WEIGHT + k), load(nodes, _JUMP + k)
        has_mass = mass > 0  # Elsewhere the derivatives may have overflowed.
        d_t0 += density * jump + where(has_mass, mass * weight_d_t0, 0.0)
        d_st0 += density * max(jump, 0.0) + mass * weight_d_st0
        mass *= weight
        term_d_z = where(has_mass, mass * load(nodes, _D_Z + k), 0.0)
        total, d_z, d_sz = total + mass, d_z + term_d_z, d_sz + term_d_z * load(nodes, _OFFSET + k)
        d_a += where(has_mass, mass * load(nodes, _D_A + k), 0.0)
        d_v += where(has_mass, mass * load(nodes, _D_V + k), 0.0)
        d_sv += where(has_mass, mass * load(nodes, _D_SV + k), 0.0)
    return (
        sum_lanes(total), sum_lanes(d_a), sum_lanes(d_v), sum_lanes(d_z),
        sum_lanes(d_t0), sum_lanes(d_sv), sum_lanes(d_sz), sum_lanes(d_st0),
    )  # fmt: skip


@inline_subroutine
def _compute_weight(
    kind: int, offset: Vector, resolution: float, st0: float
) -> tuple[Vector, Vector, Vector]:
    """Return the weight of the decision time ``time - t0 + offset``, and its derivatives in t0 and st0."""
    inverse, zero = 1 / st0, broadcast(0.0)
    if kind in (ROUNDED, STAMPED):
        step = broadcast(resolution)
        density, cumulative = compute_recording_error(kind, offset, step)
        if st0 > 0:
            last_density, last_cumulative = compute_recording_error(kind, offset + st0, step)
            weight = (last_cumulative - cumulative) * inverse
            return weight, (last_density - density) * inverse, (last_density - weight) * inverse
        if kind == ROUNDED:
            return 1 / step, zero, zero
        return density, where(offset < 0, 1.0, -1.0) / (step * step), zero
    if st0 == 0:
        return broadcast(1.0), zero, zero
    if kind == TIMED:
        return broadcast(inverse), zero, broadcast(-inverse * inverse)
    is_partial = (offset > -st0) & (offset < 0)
    slope = where(is_partial, inverse if kind == CENSORED else -inverse, 0.0)
    return where(is_partial, 1.0 * (kind == CENSORED) + offset * slope, 1.0), slope, -offset * slope * inverse
