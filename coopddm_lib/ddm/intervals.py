"""Vectorised closed forms for ``st0``, rounding and censoring, when ``sv`` and ``sz`` are zero.

Let G0 be the density of the normalised process (see ``density``), and G1, G2 and G3 its repeated integrals over
time. Averaging over a uniform interval is a divided difference of the next integral. So each likelihood is a
weighted sum of G at up to six knots, and its order is the number of intervals: one for ``st0``, one for ROUNDED
and two for STAMPED. CENSORED is the complement of G1 summed over both boundaries.

Below ``_THRESHOLD``, G is a sum of two inverse Gaussian images. Above it, G is a decaying sine series plus a
polynomial, which the differences annihilate unless the knots straddle the threshold. Each knot is evaluated by
one series. Differences can cancel, so each row gets an error bound, by which the caller selects rows for
``quadrature``.
"""

from math import inf, pi, sqrt

import numpy as np
from numpy.typing import NDArray

from . import simd
from .density import (
    LOG_ZERO,
    combine_coth_remainders,
    compute_coth_remainder,
    compute_harmonics,
    differentiate_coth_remainder,
    reflect_parameters,
)
from .observations import (
    BLOCK_LENGTH,
    CENSORED,
    CHOICE,
    D_A,
    D_ST0,
    D_T0,
    D_V,
    D_Z,
    ERROR,
    EXPONENT,
    FACTOR,
    FIELD_LENGTH,
    RESOLUTION,
    ROUNDED,
    ST0,
    STAMPED,
    T0,
    TIME,
    A,
    V,
    Z,
)
from .simd import expanded_subroutine, inline_subroutine, subroutine
from .vectors import LANE_COUNT, Vector, broadcast, load, store, where

_THRESHOLD = 0.07  # Two images below this u and eight sine terms above it both truncate near _SERIES_ERROR.
_TERM_COUNT = 8
_FREQUENCIES = pi * np.arange(1, _TERM_COUNT + 1)
_SQUARED_FREQUENCIES = _FREQUENCIES**2
_SERIES_ERROR = 2e-13
_POLYNOMIAL_ERROR = 2e-14  # The rounding error of its coefficients, relative to the choice probability.
_MIN_SPEED = 0.01  # Moments divide by |m|·√u. Below this value they are extrapolated from it.

# More fields of the block. Those from _KNOTS on have one part per knot, from the latest to the earliest.
_SCALE, _M, _W, _COMPLEMENT, _SIGN = range(BLOCK_LENGTH, BLOCK_LENGTH + 5 * FIELD_LENGTH, FIELD_LENGTH)
_SCRATCH = tuple(range(_SIGN + FIELD_LENGTH, _SIGN + 6 * FIELD_LENGTH, FIELD_LENGTH))
_KNOTS, _DECAYS, _AMPLITUDES = range(_SIGN + 6 * FIELD_LENGTH, _SIGN + 24 * FIELD_LENGTH, 6 * FIELD_LENGTH)
_TERMS = _AMPLITUDES + 6 * FIELD_LENGTH  # The sine series' coefficients for one vector of rows.
WORKSPACE_LENGTH = _TERMS + 4 * LANE_COUNT * _TERM_COUNT
# Each series has its own use for the scratch fields.
_SINE, _COSINE = _SCRATCH[:2]
_FULL, _PARTIAL, _TILT = _SCRATCH[:3]
_ITEM_U, _ITEM_M, _ITEM_W, _ITEM_VALUE, _ITEM_ERROR = _SCRATCH
# Until ``_convert_sums``, the output fields hold sums over the knots: of G, of its derivatives in m, w and u, of u
# times the last, and of the last at the knots that move with st0. Derivatives in m and w are before reflection.
_SUM, _SUM_D_M, _SUM_D_W, _SUM_D_U, _SUM_U_D_U, _SUM_SHIFTED_D_U = FACTOR, D_V, D_Z, D_T0, D_A, D_ST0


@expanded_subroutine
def fill_interval_likelihood(block: NDArray, rows: NDArray, count: int, kind: int, has_st0: bool) -> None:
    """Write the likelihood, log gradient and error bound of ``count`` rows to ``block``. ``rows`` is overwritten."""
    step_count = 2 if kind == STAMPED else 1 if kind == ROUNDED else 0
    order = step_count + has_st0 + (kind == CENSORED)
    knot_count = (step_count + 1) * (1 + has_st0)
    _fill_knots(block, count, step_count, knot_count)
    for side in range(2 if kind == CENSORED else 1):
        for i in range(0, count, LANE_COUNT):
            choice = broadcast(side) if kind == CENSORED else load(block, CHOICE + i)
            sign, drift, w, complement = reflect_parameters(choice, load(block, V + i), load(block, Z + i))
            store(block, _M + i, drift * load(block, A + i))
            store(block, _W + i, w)
            store(block, _COMPLEMENT + i, complement)
            store(block, _SIGN + i, sign)
        _add_sine_series(block, count, order, step_count, knot_count)
        _add_polynomial(block, count, order, step_count, knot_count)
        _add_image_series(block, rows, count, order, step_count, knot_count)
    _convert_sums(block, count, order, step_count, knot_count, kind == CENSORED)


@inline_subroutine
def _describe_knot(knot: int, step_count: int) -> tuple[int, float, float, float]:
    """Return a knot's field, its numbers of steps and of st0 before the latest knot, and its binomial weight."""
    is_shifted = knot > step_count
    steps = knot - is_shifted * (step_count + 1)
    weight = (-1.0 if is_shifted else 1.0) * (-float(step_count) if steps == 1 else 1.0)
    return _KNOTS + knot * FIELD_LENGTH, float(steps), 1.0 * is_shifted, weight


@subroutine
def _fill_knots(block: NDArray, count: int, step_count: int, knot_count: int) -> None:
    """Write 1/a² and each knot's normalised time, and set the sums to 0."""
    for i in range(0, count, LANE_COUNT):
        a = load(block, A + i)
        scale = 1 / (a * a)
        step = load(block, RESOLUTION + i) if step_count else broadcast(0.0)
        width = load(block, ST0 + i) if knot_count > step_count + 1 else broadcast(0.0)
        last = load(block, TIME + i) - load(block, T0 + i) + 0.5 * step_count * step
        store(block, _SCALE + i, scale)
        for knot in range(knot_count):
            field, steps, shifts, _ = _describe_knot(knot, step_count)
            store(block, field + i, (last - steps * step - shifts * width) * scale)
        for field in (_SUM, _SUM_D_M, _SUM_D_W, _SUM_D_U, _SUM_U_D_U, _SUM_SHIFTED_D_U, ERROR):
            store(block, field + i, 0.0)


@inline_subroutine
def _add_to_sums(block: NDArray, i: int, terms: tuple) -> None:
    """Add ``terms`` to a vector of rows, in the order of the sums' definition and then the error bound."""
    value, d_m, d_w, d_u, u_d_u, shifted_d_u, error = terms
    sign = load(block, _SIGN + i)
    store(block, _SUM + i, load(block, _SUM + i) + value)
    store(block, _SUM_D_M + i, load(block, _SUM_D_M + i) + sign * d_m)
    store(block, _SUM_D_W + i, load(block, _SUM_D_W + i) + sign * d_w)
    store(block, _SUM_D_U + i, load(block, _SUM_D_U + i) + d_u)
    store(block, _SUM_U_D_U + i, load(block, _SUM_U_D_U + i) + u_d_u)
    store(block, _SUM_SHIFTED_D_U + i, load(block, _SUM_SHIFTED_D_U + i) + shifted_d_u)
    store(block, ERROR + i, load(block, ERROR + i) + error)


@subroutine
def _add_sine_series(block: NDArray, count: int, order: int, step_count: int, knot_count: int) -> None:
    """Add the sine series at the knots past the threshold. Each integration divides a term by minus its decay rate."""
    error_scale = _SERIES_ERROR * 0.2**order  # The slowest decay rate is about 1/0.2.
    for offset in range(0, knot_count * FIELD_LENGTH, FIELD_LENGTH):
        for i in range(0, count, LANE_COUNT):
            m, u = load(block, _M + i), load(block, _KNOTS + offset + i)
            exponent = -m * load(block, _W + i) - 0.5 * (m * m + pi * pi) * u
            store(block, _DECAYS + offset + i, -0.5 * pi * pi * max(u, _THRESHOLD))
            store(block, _AMPLITUDES + offset + i, where(u >= _THRESHOLD, exponent, -1000.0))
        # Term k is weighted by decay**(k² - 1). The floor keeps decay**63 normal; decay**3 is then 2e-14.
        simd.apply_exp(block, _DECAYS + offset, count, -10.5)
        simd.apply_exp(block, _AMPLITUDES + offset, count, -700.0)
    for i in range(0, count, LANE_COUNT):
        sine, cosine = compute_harmonics(load(block, _W + i), load(block, _COMPLEMENT + i))
        store(block, _SINE + i, sine)
        store(block, _COSINE + i, cosine)
    for i in range(0, count, LANE_COUNT):
        m, w = load(block, _M + i), load(block, _W + i)
        sine, cosine = load(block, _SINE + i), load(block, _COSINE + i)
        previous_sine, previous_cosine, recurrence = broadcast(0.0), broadcast(1.0), 2 * cosine
        # The knots share each term's coefficients: in G of one order less, this order and one more, and in ∂G/∂w.
        for term in range(_TERM_COUNT):
            index, frequency = _TERMS + 4 * LANE_COUNT * term, _FREQUENCIES[term]
            inverse_rate = -2 / (m * m + _SQUARED_FREQUENCIES[term])
            lower, d_w = frequency * sine, _SQUARED_FREQUENCIES[term] * cosine * inverse_rate
            if order > 1:
                factor = inverse_rate if order == 2 else inverse_rate * inverse_rate
                lower, d_w = lower * factor, d_w * factor
            store(block, index, lower)
            store(block, index + LANE_COUNT, lower * inverse_rate)
            store(block, index + 2 * LANE_COUNT, lower * inverse_rate * inverse_rate)
            store(block, index + 3 * LANE_COUNT, d_w)
            sine, previous_sine = recurrence * sine - previous_sine, sine
            cosine, previous_cosine = recurrence * cosine - previous_cosine, cosine
        for knot in range(knot_count):
            field, _, shifts, weight = _describe_knot(knot, step_count)
            u, decay = max(load(block, field + i), _THRESHOLD), load(block, field + _DECAYS - _KNOTS + i)
            scale = weight * load(block, field + _AMPLITUDES - _KNOTS + i)
            power, square = broadcast(1.0), decay * decay
            ratio = square * decay
            lower = value = higher = d_w = broadcast(-0.0)
            for term in range(_TERM_COUNT):
                index = _TERMS + 4 * LANE_COUNT * term
                lower += power * load(block, index)
                value += power * load(block, index + LANE_COUNT)
                higher += power * load(block, index + 2 * LANE_COUNT)
                d_w += power * load(block, index + 3 * LANE_COUNT)
                power, ratio = power * ratio, ratio * square
            value, d_u = scale * value, scale * lower
            d_m, d_w = order * m * scale * higher - (w + m * u) * value, scale * d_w - m * value
            error = pi * error_scale * abs(scale) * load(block, _SINE + i)
            _add_to_sums(block, i, (value, d_m, d_w, d_u, u * d_u, shifts * d_u, error))


@subroutine
def _add_polynomial(block: NDArray, count: int, order: int, step_count: int, knot_count: int) -> None:
    """Add the polynomial at the knots past the threshold, in the rows whose earliest knot is not.

    Its coefficients are those of the Taylor series at s = 0 of the density's Laplace transform,
    exp(-mw)·sinh((1 - w)q)/sinh(q) with q² = m² + 2s. ``first`` to ``third`` are the derivatives of its log in s.
    """
    earliest_knots, early_count = block[_KNOTS + (knot_count - 1) * FIELD_LENGTH :], 0
    for i in range(count):
        early_count += earliest_knots[i] < _THRESHOLD
    if not early_count:
        return
    for i in range(0, count, LANE_COUNT):
        rate = -2 * abs(load(block, _M + i))
        store(block, _FULL + i, rate * load(block, _W + i))
        store(block, _PARTIAL + i, rate * load(block, _COMPLEMENT + i))
    for field, floor in ((_FULL, -700.0), (_PARTIAL, -45.0)):
        simd.apply_exp(block, field, count, floor)
    for i in range(0, count, LANE_COUNT):
        m, near_decay, far_decay = load(block, _M + i), load(block, _FULL + i), load(block, _PARTIAL + i)
        store(block, _TILT + i, where(m > 0, near_decay, 1.0))  # The exponential of Eq. 7's exponent.
        store(block, _FULL + i, compute_coth_remainder(abs(m), max(near_decay, 1e-30) * far_decay))
        store(block, _PARTIAL + i, compute_coth_remainder(abs(m) * load(block, _COMPLEMENT + i), far_decay))
    for i in range(0, count, LANE_COUNT):
        m, complement = load(block, _M + i), load(block, _COMPLEMENT + i)
        full, partial = load(block, _FULL + i), load(block, _PARTIAL + i)
        _, factor, d_m, d_w = combine_coth_remainders(m, load(block, _W + i), complement, full, partial)
        probability = where(load(earliest_knots, i) < _THRESHOLD, factor * load(block, _TILT + i), 0.0)
        if order == 1:
            # The polynomial is the probability, and only the latest knot can be past the threshold.
            value, zero = where(load(block, _KNOTS + i) >= _THRESHOLD, probability, 0.0), broadcast(0.0)
            _add_to_sums(
                block, i, (value, value * d_m, value * d_w, zero, zero, zero, _POLYNOMIAL_ERROR * value)
            )
            continue
        square = complement * complement
        y = m * m * square
        full_slope, full_curvature = differentiate_coth_remainder(m * m, full)
        slope, curvature = differentiate_coth_remainder(y, partial)
        first, second = square * partial - full, 2 * (square * square * slope - full_slope)
        third = 4 * (square * square * square * curvature - full_curvature)
        first_d_w = -2 * complement * (partial + y * slope)
        second_d_w = -4 * complement * square * (2 * slope + y * curvature)
        for knot in range(knot_count - 1):
            field, _, shifts, weight = _describe_knot(knot, step_count)
            u = load(block, field + i)
            scale, x = where(u >= _THRESHOLD, weight * probability, 0.0), u + first
            if order == 2:
                value, d_u, value_d_m, value_d_w = scale * x, scale, m * second, first_d_w
            else:
                value, d_u = 0.5 * scale * (x * x + second), scale * x
                value_d_m, value_d_w = m * (x * second + 0.5 * third), x * first_d_w + 0.5 * second_d_w
            value_d_m, value_d_w = value * d_m + scale * value_d_m, value * d_w + scale * value_d_w
            error = _POLYNOMIAL_ERROR * (abs(scale) + abs(value))
            _add_to_sums(block, i, (value, value_d_m, value_d_w, d_u, u * d_u, shifts * d_u, error))


@subroutine
def _add_image_series(
    block: NDArray, rows: NDArray, count: int, order: int, step_count: int, knot_count: int
) -> None:
    """Add the image series at the knots between 0 and the threshold, which are first gathered into whole vectors."""
    for knot in range(knot_count):
        field, _, shifts, weight = _describe_knot(knot, step_count)
        knots, item_count = block[field:], 0
        for row in range(count):
            rows[np.uint64(item_count)] = row
            item_count += (knots[row] > 0) & (knots[row] < _THRESHOLD)
        for j in range(item_count + -item_count % LANE_COUNT):
            fields = block[np.uint64(rows[min(j, item_count - 1)]) :]
            block[_ITEM_U + j], block[_ITEM_M + j], block[_ITEM_W + j] = (
                fields[np.uint64(field)],
                fields[_M],
                fields[_W],
            )
        for j in range(0, item_count, LANE_COUNT):
            value, d_u, d_m, d_w, error = _compute_image_series(
                max(load(block, _ITEM_U + j), 1e-40),
                load(block, _ITEM_M + j),
                load(block, _ITEM_W + j),
                order,
            )
            store(block, _ITEM_VALUE + j, weight * value)
            store(block, _ITEM_U + j, weight * d_u)
            store(block, _ITEM_M + j, weight * d_m)
            store(block, _ITEM_W + j, weight * d_w)
            store(block, _ITEM_ERROR + j, abs(weight) * error)
        for j in range(item_count):
            fields, derivative = block[np.uint64(rows[j]) :], block[_ITEM_U + j]
            fields[_SUM] += block[_ITEM_VALUE + j]
            fields[_SUM_D_M] += fields[_SIGN] * block[_ITEM_M + j]
            fields[_SUM_D_W] += fields[_SIGN] * block[_ITEM_W + j]
            fields[_SUM_D_U] += derivative
            fields[_SUM_U_D_U] += fields[np.uint64(field)] * derivative
            fields[_SUM_SHIFTED_D_U] += shifts * derivative
            fields[ERROR] += block[_ITEM_ERROR + j]


@inline_subroutine
def _compute_image_series(u: Vector, m: Vector, w: Vector, order: int) -> tuple[Vector, ...]:
    """Return G of ``order``, its derivatives in u, m and w, and an error bound. Moment j is ∫ tʲ G0(t) dt."""
    inverse_root = 1 / sqrt(u)
    root, inverse_u = u * inverse_root, inverse_root * inverse_root
    speed = max(abs(m), _MIN_SPEED * inverse_root) if order > 1 else abs(m)
    q, limit = speed * root, simd.exp(-(speed + m) * w)
    near = simd.exp(-0.5 * (w * w * inverse_u + q * q) - m * w) * (1 / sqrt(2 * pi))
    far = near * simd.exp(-2 * (1 - w) * inverse_u, -45.0)

    # The image at w may be past its mode. The image at 2 - w is so only for rows that the bound rejects.
    score, x = w * inverse_root - q, 2 - w
    near_minus = near * simd.mills_ratio(abs(score))
    near_minus = where(score < 0, limit - near_minus, near_minus)
    near_plus = near * simd.mills_ratio(w * inverse_root + q)
    far_minus = far * simd.mills_ratio(abs(x * inverse_root - q))
    far_plus = far * simd.mills_ratio(x * inverse_root + q)
    near0, far0 = near_minus + near_plus, far_minus + far_plus
    near_difference, far_difference = near_minus - near_plus, far_minus - far_plus
    moment0 = near0 - far0
    d_moment0 = -speed * (near_difference + far_difference) - 2 * (near + far) * inverse_root
    error = where(x * inverse_root >= q, _SERIES_ERROR * (1 + 0.1 / w) * near0, inf)
    if order == 1:
        density = (w * near - x * far) * inverse_root * inverse_u
        difference = w * near_difference - x * far_difference
        d_m = -w * moment0 - where(m > 0, difference, -difference)
        return moment0, density, d_m, d_moment0 - m * moment0, error

    inverse_speed = 1 / speed
    inverse_square = inverse_speed * inverse_speed
    near1, far1 = near_difference * inverse_speed, far_difference * inverse_speed  # Each divided by w or x.
    near2 = (near1 + w * near0 - 2 * root * near) * inverse_square
    far2 = (far1 + x * far0 - 2 * root * far) * inverse_square
    near3 = (3 * near2 + w * w * near1 - 2 * u * root * near) * inverse_square
    far3 = (3 * far2 + x * x * far1 - 2 * u * root * far) * inverse_square
    moment1, moment2, moment3 = w * near1 - x * far1, w * near2 - x * far2, w * near3 - x * far3
    d_moment1 = near1 - w * near0 + far1 - x * far0
    d_moment2 = near2 - w * w * near1 + far2 - x * x * far1
    d_moment3 = near3 - w * w * near2 + far3 - x * x * far2
    # Extrapolate from speed to |m|: the density gains the factor exp(excess * t).
    excess = 0.5 * (speed - m) * (speed + m)
    moment0 += excess * (moment1 + 0.5 * excess * moment2)
    moment1 += excess * (moment2 + 0.5 * excess * moment3)
    moment2 += excess * moment3 * (1 + 0.4 * excess * u)
    d_moment0 += excess * (d_moment1 + 0.5 * excess * d_moment2)
    d_moment1 += excess * (d_moment2 + 0.5 * excess * d_moment3)
    d_moment2 += excess * d_moment3
    # Rounding errors grow by 1/q from moment 0 to moment 1, and by 1/q² from there to moment 2.
    inverse_q, g2 = inverse_speed * inverse_root, u * moment0 - moment1
    rounding_error = 3e-16 * (1 + w * inverse_root) * inverse_q * near0
    if order == 2:
        d_m, d_w = -w * g2 - m * (u * moment1 - moment2), u * d_moment0 - d_moment1 - m * g2
        return g2, moment0, d_m, d_w, u * (error + rounding_error)
    g3 = 0.5 * (u * u * moment0 + moment2) - u * moment1
    d_m = -w * g3 - m * (0.5 * (u * u * moment1 + moment3) - u * moment2)
    d_w = 0.5 * (u * u * d_moment0 + d_moment2) - u * d_moment1 - m * g3
    return g3, g2, d_m, d_w, u * u * (error + rounding_error * inverse_q * inverse_q)


@subroutine
def _convert_sums(
    block: NDArray, count: int, order: int, step_count: int, knot_count: int, is_censored: bool
) -> None:
    """Replace the sums with the likelihood, its log gradient and its error bound."""
    has_st0 = knot_count > step_count + 1
    for i in range(0, count, LANE_COUNT):
        a, scale, last = load(block, A + i), load(block, _SCALE + i), load(block, _KNOTS + i)
        width = load(block, ST0 + i) * scale if has_st0 else broadcast(1.0)
        divisor = width
        for _ in range(step_count):
            divisor *= load(block, RESOLUTION + i) * scale
        unit, total = (broadcast(-1.0) if is_censored else scale) / divisor, load(block, _SUM + i)
        value = unit * total
        if is_censored:  # The two sides' polynomials sum to 1 where they were omitted.
            value += where(load(block, _KNOTS + (knot_count - 1) * FIELD_LENGTH + i) < _THRESHOLD, 1.0, 0.0)
        is_positive = value > 1e-280
        inverse, d_m = where(is_positive, unit / value, 0.0), load(block, _SUM_D_M + i)
        # The sum depends on a through m and the knots, and through the powers of a² in ``unit``.
        d_log_a = load(block, V + i) * a * d_m - 2 * load(block, _SUM_U_D_U + i) + 2 * (order - 1) * total
        store(block, D_A + i, inverse * d_log_a * a * scale)
        store(block, D_V + i, inverse * d_m * a)
        store(block, D_Z + i, inverse * load(block, _SUM_D_W + i))
        store(block, D_T0 + i, -inverse * scale * load(block, _SUM_D_U + i))
        store(block, EXPONENT + i, where(is_positive, 0.0, LOG_ZERO))
        store(block, FACTOR + i, where(is_positive, value, 1.0))
        error = where(
            abs(value) < inf, abs(unit) * load(block, ERROR + i) + where(last > 0, 1e-270, 0.0), inf
        )
        if has_st0:
            store(block, D_ST0 + i, -inverse * scale * (load(block, _SUM_SHIFTED_D_U + i) + total / width))
            # The derivative in st0 is a difference of higher order than the value, so it cancels first.
            error = where(width > 1e-4 * last, error, inf)
        store(block, ERROR + i, error)
