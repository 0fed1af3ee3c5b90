"""The log likelihood of each observed decision and its gradient, lapses included."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import simd
from .arguments import drop_zero_variability
from .blocks import allocate_block, copy_values, evaluate_block, read_observations
from .observations import (
    CENSORED,
    CHOICE_ONLY,
    D_A,
    EXPONENT,
    FACTOR,
    FIELD_LENGTH,
    ROUNDED,
    STAMPED,
    TIMED,
    A,
)
from .simd import kernel, subroutine
from .vectors import LANE_COUNT, load, store

__all__ = [
    "CENSORED",
    "CHOICE_ONLY",
    "ROUNDED",
    "STAMPED",
    "TIMED",
    "compute_log_likelihood",
    "evaluate_in_batches",
]

_BATCH_SIZE = 4096


@kernel
def compute_log_likelihood(
    kind: NDArray,
    choice: NDArray,
    time: NDArray,
    resolution: NDArray,
    parameters: NDArray,
    lapse: float,
    window: float,
    tail: float,
) -> tuple[NDArray, NDArray]:
    """Return each observation's log likelihood, and its gradient with one column per observation.

    ``kind`` is an int8 array, and is fastest sorted. ``choice`` is 1.0 or 0.0; ``time`` and ``resolution`` are
    in seconds. ``parameters`` is C-contiguous, with the rows a, v, z, t0 and optionally sv, sz, st0. The gradient
    has the same rows, then one for ``lapse``, the proportion of decisions that follow the distribution in
    ``lapses`` with ``window`` and ``tail``. The derivative in ``st0`` or ``lapse`` is not
    meaningful where it is 0. COMPLETED observations require ``lapse=0``.
    """
    parameter_count, row_count = parameters.shape
    logp, gradient = np.empty(row_count), np.empty((parameter_count + 1, row_count))
    block, rows = allocate_block()
    start: Any = np.int64(0)  # A literal 0 would compile the callees a second time.
    while start < row_count:
        count = read_observations(block, start, kind, choice, time, resolution)
        _read_parameters(block, start, count, parameters)
        evaluate_block(block, rows, count, np.int64(kind[start]), parameter_count, lapse, window, tail)
        _write_results(block, start, count, logp, gradient)
        start += count
    return logp, gradient


@subroutine
def _read_parameters(block: NDArray, start: int, count: int, parameters: NDArray) -> None:
    """Copy ``count`` columns of ``parameters`` from ``start`` to ``block``."""
    for index in range(len(parameters)):
        copy_values(block[A + index * FIELD_LENGTH :], parameters[index][start:], count)


@subroutine
def _write_results(block: NDArray, start: int, count: int, logp: NDArray, gradient: NDArray) -> None:
    """Write the ``count`` evaluated rows of ``block`` to ``logp`` and ``gradient``, from the index ``start``."""
    for i in range(0, count, LANE_COUNT):
        store(block, EXPONENT + i, load(block, EXPONENT + i) + simd.log(load(block, FACTOR + i)))
    copy_values(logp[start:], block[EXPONENT:], count)
    for index in range(len(gradient)):
        copy_values(gradient[index][start:], block[D_A + index * FIELD_LENGTH :], count)


def evaluate_in_batches(
    kind: int, time: NDArray, choice: NDArray, *parameters: NDArray, output_count: int = 1
) -> NDArray:
    """Return the first ``output_count`` rows of the log likelihood and its gradient, in batches to bound memory."""
    results, parameters = np.zeros((output_count, len(time))), drop_zero_variability(parameters)
    # Writable and contiguous, so that every call finds the one compiled signature.
    time, choice = np.require(time, requirements=["C", "W"]), np.require(choice, requirements=["C", "W"])
    kinds, resolution = np.full(_BATCH_SIZE, kind, np.int8), np.zeros(_BATCH_SIZE)
    for start in range(0, len(time), _BATCH_SIZE):
        rows, count = slice(start, start + _BATCH_SIZE), min(_BATCH_SIZE, len(time) - start)
        batch = np.array([values[rows] for values in parameters])
        results[0, rows], gradient = compute_log_likelihood(
            kinds[:count],
            choice[rows],
            time[rows],
            resolution[:count],
            batch,
            0.0,
            np.inf,
            0.0,
        )
        derivatives = gradient[: min(len(batch), output_count - 1)]
        results[1 : 1 + len(derivatives), rows] = derivatives
    return results
