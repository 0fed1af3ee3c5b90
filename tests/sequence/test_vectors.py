import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from coopddm_lib.ddm.alignment import allocate_aligned
from coopddm_lib.sequence.vectors import VECTOR_WIDTH, load, multiply_add, store, tanh


@njit
def apply_tanh(matrix):
    for row in range(len(matrix)):
        store(matrix, row, 0, tanh(load(matrix, row, 0)))


@njit
def call_multiply_add(out, addend, left, right, column_count):
    multiply_add(out, addend, left[:, :], right, column_count)


def test_tanh_is_within_its_stated_error():
    x = np.r_[np.linspace(-12, 12, 2**18 - 6), 0, 1e-20, 1e30, np.inf, -np.inf, np.nan].astype("f4")
    actual = x.copy()
    apply_tanh(actual.reshape(-1, VECTOR_WIDTH))
    np.testing.assert_allclose(actual, np.tanh(x.astype(float)), rtol=5e-7)


@given(
    row_count=st.integers(1, 9) | st.integers(126, 262),
    depth=st.integers(0, 3) | st.integers(127, 258),
    vector_count=st.integers(1, 7),
    addend_kind=st.sampled_from(["row", "matrix", "out"]),
)
@settings(max_examples=150, deadline=None)
def test_multiply_add_matches_numpy_and_writes_nothing_else(row_count, depth, vector_count, addend_kind):
    rng, column_count = np.random.default_rng(0), vector_count * VECTOR_WIDTH
    # Small integers make every sum exact.
    out, addend, left, right = (
        rng.integers(-9, 10, shape).astype("f4")
        for shape in [
            (row_count + 1, column_count + 1),
            (1 if addend_kind == "row" else row_count, column_count),
            (row_count, depth),
            (depth, column_count),
        ]
    )
    addend = out if addend_kind == "out" else addend
    expected = out.copy()
    expected[:-1, :-1] = addend[:row_count, :column_count] + left @ right
    call_multiply_add(out, addend, left, right, column_count)
    np.testing.assert_array_equal(out, expected)


def test_allocations_start_on_a_cache_line():
    assert all(allocate_aligned(size, 3).ctypes.data % 64 == 0 for size in range(1, 20))
