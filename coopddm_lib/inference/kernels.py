"""The log likelihood of a latent vector and its gradient, compiled once for all models: a model enters as arrays.

Each block of rows passes through the terms, the links, the likelihood and their pullbacks while it is in the
processor's cache. Reading the design matrix from memory is then the largest cost after the density, so the terms that
are constant over all rows, such as intercepts, are evaluated once for a single row.
"""

from math import exp
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ddm.alignment import CACHE_LINE_BYTES, allocate_aligned
from ..ddm.blocks import allocate_block, evaluate_block, read_observations, sum_log_likelihood
from ..ddm.observations import D_A, FIELD_LENGTH, A
from ..ddm.simd import kernel, reduction_subroutine, subroutine
from ..models.linear import Layout, add_term_gradients, add_terms
from ..models.links import apply_links_in_place, pull_back_links
from ..models.observations import Observations

NO_SCORES = np.empty((0, 0))
_LINE_LENGTH = CACHE_LINE_BYTES // 8  # Floats in a cache line.


class PackedTerms(NamedTuple):
    """A design matrix and its layout, split for the kernel into the terms that vary between rows and the others.

    The rows of ``varying_matrix`` are padded with zeros to whole cache lines. ``constant_matrix`` has one column.
    """

    varying_matrix: NDArray
    varying_layout: Layout
    constant_matrix: NDArray
    constant_layout: Layout
    has_constant_offsets: bool


class Likelihood(NamedTuple):
    """The data. ``offsets`` are the predictors at a latent vector of 0; the last is the lapse's log odds.

    ``packed_terms`` is derived from the first three fields, and stays valid if a row of ``offsets`` is shifted.
    """

    matrix: NDArray
    layout: Layout
    offsets: NDArray
    packed_terms: PackedTerms
    observations: Observations
    is_identity: NDArray
    fixed_lapse: float  # Negative if the lapse rate is estimated.
    window: float
    lapse_tail: float


def pack_terms(matrix: NDArray, layout: Layout, offsets: NDArray) -> PackedTerms:
    """Return the ``packed_terms`` of a ``Likelihood`` with these fields."""
    is_varying = (np.ptp(matrix, axis=1) != 0) | (layout.groupings >= 0)
    row_count = matrix.shape[1]
    shape = int(is_varying.sum()), row_count + -row_count % _LINE_LENGTH
    varying_matrix = allocate_aligned(*shape, dtype=float)
    varying_matrix[:, :row_count] = matrix[is_varying]
    codes = np.pad(layout.codes, [(0, 0), (0, shape[1] - row_count)])
    varying_layout, constant_layout = (
        Layout(layout.targets[mask], layout.groupings[mask], layout.offsets[mask], codes)
        for mask in (is_varying, ~is_varying)
    )
    return PackedTerms(
        varying_matrix,
        varying_layout,
        matrix[~is_varying, :1].copy(),
        constant_layout,
        not np.ptp(offsets, axis=1).any(),
    )


def compute_total_likelihood(
    likelihood: Likelihood, latent: NDArray, scores: NDArray
) -> tuple[float, NDArray]:
    """Return the log likelihood of all rows, and its gradient in ``latent``.

    Unless ``scores`` is empty, it receives each row's gradient in its predictors.
    """
    _, _, offsets, terms, observations, *settings = likelihood
    # Numba takes 7 µs to infer the type of the named tuples, and a fraction of that for plain ones.
    varying, constant = (
        (terms.varying_matrix, *terms.varying_layout),
        (terms.constant_matrix, *terms.constant_layout),
    )
    return _compute_total_likelihood(
        latent, scores, varying, constant, offsets, terms.has_constant_offsets, tuple(observations), *settings
    )


@kernel
def _compute_total_likelihood(
    latent: NDArray,
    scores: NDArray,
    varying: tuple,
    constant: tuple,
    offsets: NDArray,
    has_constant_offsets: bool,
    observations: tuple,
    is_identity: NDArray,
    lapse: float,
    window: float,
    tail: float,
) -> tuple[float, NDArray]:
    """Take ``varying`` and ``constant`` as a matrix followed by the fields of its layout.

    No other kernel calls this one, since numba optimises a callee again in every caller.
    """
    matrix, layout, constant_matrix, constant_layout = (
        varying[0],
        Layout(*varying[1:]),
        constant[0],
        Layout(*constant[1:]),
    )
    kind, choice, time, resolution = observations
    predictor_count, row_count = offsets.shape
    start: Any = np.int64(0)  # A literal 0 would compile the callees a second time.
    intercepts, by_intercepts = np.zeros((predictor_count, 1)), np.zeros((predictor_count, 1))
    add_terms(intercepts, constant_matrix, constant_layout, latent, start)
    if lapse < 0:
        lapse = 1 / (1 + exp(-min(offsets[-1, 0] + intercepts[-1, 0], 30.0)))

    total, gradient, (block, rows) = 0.0, np.zeros(len(latent)), allocate_block()
    linear = block[A : A + (predictor_count - 1) * FIELD_LENGTH].reshape(-1, FIELD_LENGTH)
    by_linear = block[D_A : D_A + predictor_count * FIELD_LENGTH].reshape(-1, FIELD_LENGTH)
    slopes = np.empty((len(linear) + 2, FIELD_LENGTH))
    while start < row_count:
        count = read_observations(block, start, kind, choice, time, resolution)
        _fill_intercepts(linear, intercepts, offsets, has_constant_offsets, start, count)
        add_terms(linear, matrix, layout, latent, start)
        apply_links_in_place(linear, slopes, is_identity, window)
        evaluate_block(block, rows, count, np.int64(kind[start]), len(linear), lapse, window, tail)
        total += sum_log_likelihood(block, count)
        pull_back_links(by_linear, slopes)
        _collect_scores(by_intercepts, scores, by_linear, lapse, start, count)
        add_term_gradients(gradient, matrix, layout, by_linear, start)
        start += count
    add_term_gradients(gradient, constant_matrix, constant_layout, by_intercepts, np.int64(0))
    return total, gradient


@subroutine
def _fill_intercepts(
    linear: NDArray, intercepts: NDArray, offsets: NDArray, has_constant_offsets: bool, start: int, count: int
) -> None:
    """Set ``count`` columns of ``linear`` to ``intercepts`` plus the ``offsets`` of the rows from ``start`` on."""
    for row in range(len(linear)):
        target, intercept, offset = linear[row], intercepts[row, 0], offsets[row][start:]
        if has_constant_offsets:
            intercept += offsets[row, 0]
        for i in range(count):
            target[i] = intercept if has_constant_offsets else intercept + offset[i]


@reduction_subroutine
def _collect_scores(
    sums: NDArray, scores: NDArray, by_linear: NDArray, lapse: float, start: int, count: int
) -> None:
    """Add ``count`` columns of ``by_linear`` to ``sums``, copy them to ``scores``, and set the other columns to 0.

    The last row is pulled back from ``lapse`` to its log odds.
    """
    for row in range(len(by_linear)):
        values, total = by_linear[row], 0.0
        slope = lapse * (1 - lapse) if row == len(by_linear) - 1 else 1.0
        for i in range(count):
            total += values[i]
        sums[row, 0] += slope * total
        if len(scores):
            target = scores[row][start:]
            for i in range(count):
                target[i] = slope * values[i]
        for i in range(count, FIELD_LENGTH):
            values[i] = 0.0
