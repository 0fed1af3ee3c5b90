import pytest

from coopddm_lib.report.formatting import format_estimate


@pytest.mark.parametrize(
    ("high", "signed", "expected"),
    [
        (-0.002, True, "−0.25 (−0.48 to −0.00)"),
        (0.002, True, "−0.25 (−0.48 to +0.00)"),
        (-0.0, True, "−0.25 (−0.48 to +0.00)"),
        (-0.002, False, "−0.25 (−0.48 to 0.00)"),
    ],
)
def test_a_bound_that_rounds_to_zero_never_shows_the_wrong_sign(high, signed, expected):
    assert format_estimate({"mean": -0.25, "low": -0.48, "high": high}, signed=signed) == expected
