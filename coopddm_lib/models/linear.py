"""The linear predictor, which fitting, prediction and simulation share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ddm.simd import in_place_kernel, inline_subroutine, reduction_subroutine
from .specification import Model


class Layout(NamedTuple):
    """Where each term finds its coefficient in a flat vector of values.

    Term ``t`` adds to the predictor ``targets[t]``. Its coefficient in row ``i`` is at ``offsets[t]``, plus
    ``codes[groupings[t], i]`` unless ``groupings[t]`` is -1.
    """

    targets: NDArray
    groupings: NDArray
    offsets: NDArray
    codes: NDArray


def build_layout(
    model: Model,
    codes: Sequence[NDArray] | NDArray,
    cluster_counts: Sequence[int],
    *,
    is_fixed_grouped: bool = False,
) -> Layout:
    """Lay out ``model.all_terms`` one after another, with a value for each cluster of the term's grouping.

    ``codes`` and ``cluster_counts`` follow ``model.random_effects``. With ``is_fixed_grouped`` they have one more
    entry at the front, for fixed effects that differ between rows as they do between the runs of a simulation.
    """
    term_counts = [len(model.terms), *(len(effects.terms) for effects in model.random_effects)]
    groupings = np.repeat(np.arange(len(term_counts)) - (not is_fixed_grouped), term_counts)
    sizes = np.array([*cluster_counts, 1])[groupings]
    targets = np.array([model.parameters.index(term.parameter) for term in model.all_terms], dtype=np.int64)
    return Layout(targets, groupings, sizes.cumsum() - sizes, np.array(codes, dtype=np.uint32, ndmin=2))


def get_fixed_predictors(model: Model, row_count: int) -> NDArray:
    """Return linear predictors as (parameters, ``row_count``), with the fixed values and 0 elsewhere."""
    return np.array([[model.fixed_values.get(name, 0)] for name in model.parameters], float).repeat(
        row_count, 1
    )


def compute_linear_predictors(
    model: Model, matrix: NDArray, layout: Layout, values: Sequence[NDArray]
) -> NDArray:
    """Return the predictors as (parameters, rows). ``values`` has the coefficients, then each grouping's effects."""
    linear = get_fixed_predictors(model, matrix.shape[1])
    add_terms(linear, matrix, layout, np.concatenate([array.ravel() for array in values]), 0)
    return linear


@inline_subroutine
def _find_batch(layout: Layout, term: int) -> tuple[int, int]:
    """Return the two fixed terms of the same predictor that follow ``term``. A missing one repeats the one before.

    One pass over three rows of the matrix loads the predictor once, and keeps three memory streams in flight.
    """
    last, limit = term, min(term + 2, len(layout.targets) - 1)
    while (
        last < limit and layout.groupings[last + 1] < 0 and layout.targets[last + 1] == layout.targets[term]
    ):
        last += 1
    return min(term + 1, last), last


@in_place_kernel
def add_terms(linear: NDArray, matrix: NDArray, layout: Layout, values: NDArray, start: int) -> None:
    """Add the terms to ``linear``, which holds the predictors of the rows from ``start`` on."""
    stop, term = start + linear.shape[1], np.int64(0)
    while term < len(layout.targets):
        total, row = linear[layout.targets[term]], matrix[term][start:stop]
        if layout.groupings[term] < 0:
            second, last = _find_batch(layout, term)
            row1, row2 = matrix[second][start:], matrix[last][start:]
            value = values[layout.offsets[term]]
            value1 = values[layout.offsets[second]] if second > term else 0.0
            value2 = values[layout.offsets[last]] if last > second else 0.0
            for i in range(len(row)):
                total[i] = total[i] + value * row[i] + value1 * row1[i] + value2 * row2[i]
            term = last
        else:
            effects, codes = values[layout.offsets[term] :], layout.codes[layout.groupings[term]][start:stop]
            for i in range(len(row)):
                total[i] += effects[codes[i]] * row[i]
        term += 1


@reduction_subroutine
def add_term_gradients(
    gradient: NDArray, matrix: NDArray, layout: Layout, by_linear: NDArray, start: int
) -> None:
    """Add to ``gradient`` the pullback of ``add_terms``, given the gradient ``by_linear`` in the predictors."""
    stop, term = start + by_linear.shape[1], np.int64(0)
    while term < len(layout.targets):
        slope, row = by_linear[layout.targets[term]], matrix[term][start:stop]
        total = 0.0
        if layout.groupings[term] < 0:
            second, last = _find_batch(layout, term)
            row1, row2 = matrix[second][start:], matrix[last][start:]
            total1 = total2 = 0.0
            for i in range(len(row)):
                total += slope[i] * row[i]
                total1 += slope[i] * row1[i]
                total2 += slope[i] * row2[i]
            for index in range(last - term + 1):
                gradient[layout.offsets[term + index]] += (total, total1, total2)[index]
            term = last
        else:
            # Rows are mostly sorted by cluster, and summing a run in a register avoids a store for each row.
            effects, codes = (
                gradient[layout.offsets[term] :],
                layout.codes[layout.groupings[term]][start:stop],
            )
            code = codes[0]
            for i in range(len(row)):
                if codes[i] != code:
                    effects[code] += total
                    code, total = codes[i], 0.0
                total += slope[i] * row[i]
            effects[code] += total
        term += 1
