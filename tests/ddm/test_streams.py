import numpy as np

from coopddm_lib.ddm.streams import derive_key, derive_keys, draw_uniform


def generate_splitmix64(state, count):
    """The sequential generator in Python's integers."""
    for _ in range(count):
        x = state = (state + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        yield x ^ x >> 31


def test_counters_index_the_sequential_generator():
    keys = np.array([0, 1234567, 2**64 - 1], np.uint64)
    for counter, expected in enumerate(
        zip(*(generate_splitmix64(key, 4) for key in keys.tolist()), strict=True)
    ):
        assert derive_key(keys, counter).tolist() == derive_keys(keys, counter).tolist() == list(expected)
        assert draw_uniform(keys, counter).tolist() == [((value >> 12) + 0.5) / 2**52 for value in expected]
