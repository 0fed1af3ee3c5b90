import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import integrate, stats

from coopddm_lib import ddm
from coopddm_lib.ddm import simd

parameter_sets = st.fixed_dictionaries(
    {"v": st.floats(-3, 3), "a": st.floats(0.3, 8), "z": st.floats(0.02, 0.98), "t0": st.floats(0, 2)}
)


def compute_reference_logpdf(rt, choice, v, a, z, t0):
    """Eq. 6 as printed, with enough digits and terms to survive its cancellation at small times."""
    digits = int(40 + 0.3 * float(a**2 / (rt - t0)))
    with mp.workdps(digits):
        v, a, z, t = mp.mpf(v), mp.mpf(a), mp.mpf(z), mp.mpf(rt) - mp.mpf(t0)
        v, z = (-v, 1 - z) if choice else (v, z)
        terms = range(1, int(mp.sqrt(digits * a**2 / t)) + 3)
        series = mp.fsum(k * mp.exp(-((k * mp.pi / a) ** 2) * t / 2) * mp.sinpi(k * z) for k in terms)
        return mp.log(mp.pi / a**2 * series) - v * z * a - v**2 * t / 2


@pytest.mark.parametrize("z", [1e-12, 0.019, 0.021, 0.5, 0.979, 0.981])
def test_density_is_accurate_on_both_sides_of_the_series_thresholds(z):
    rt = np.array([0.46, 0.999, 1.001] if z < 1e-3 else [0.44, 0.46, 0.999, 1.001])
    expected = [float(compute_reference_logpdf(t, 0, 0.3, 1, z, 0)) for t in rt]
    assert ddm.logpdf(rt, 0, v=0.3, a=1, z=z) == pytest.approx(expected, abs=1e-12, rel=0)


@njit
def evaluate_elementary_functions(x, positive, half, distance):
    return simd.exp(x), simd.exp2(x), simd.log(positive), simd.sinpi(half), simd.mills_ratio(distance)


@given(st.floats(-700, 700), st.floats(1e-300, 1e300), st.floats(-0.5, 0.5), st.floats(0, 1e4))
def test_elementary_functions(x, positive, half, distance):
    exp, exp2, log, sinpi, mills_ratio = evaluate_elementary_functions(x, positive, half, distance)
    assert exp == pytest.approx(np.exp(x), rel=1e-15, abs=0)
    assert exp2 == pytest.approx(np.exp2(x), rel=1e-15, abs=0)
    assert log == pytest.approx(np.log(positive), rel=1e-15, abs=1e-16)
    assert sinpi == pytest.approx(float(mp.sinpi(half)), rel=1e-15)
    with mp.workdps(40):
        assert mills_ratio == pytest.approx(float(mp.ncdf(-distance) / mp.npdf(distance)), rel=3e-15, abs=0)


@pytest.mark.parametrize(
    ("rt", "a", "t0", "z", "v", "expected"),
    [
        (1.1, 2.1, 0.3, 0.55, 0.4, -0.892976431870503),
        (2.1, 4.1, 0.6, 0.05, 0.1, -5.28933922584833),
        (1.2, 10.1, 0.35, 0.95, 0.5, -1.36212169454714),
        (50.1, 4.3, 1.05, 0.65, 0.15, -15.3049368722015),
        (1.51, 1.1, 0.9, 0.2, 10.5, -26.4531852275477),
    ],
)
def test_density_matches_the_values_in_stans_test_suite(rt, a, t0, z, v, expected):
    assert ddm.logpdf(rt, 1, v=v, a=a, z=z, t0=t0) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("u", [*np.geomspace(1e-3, 20, 12), 0.4499, 0.4501])
def test_density_matches_mpmath(u):
    for z in (0.01, 0.2, 0.5, 0.77, 0.99):
        for choice, v, a in [(0, 0.0, 1.0), (1, -0.4, 4.5), (0, -3.0, 0.7)]:
            rt = 0.3 + u * a**2
            expected = float(compute_reference_logpdf(rt, choice, v, a, z, 0.3))
            assert ddm.logpdf(rt, choice, v=v, a=a, z=z, t0=0.3) == pytest.approx(
                expected, rel=1e-11, abs=1e-11
            )


@given(parameter_sets, st.floats(0.02, 5), st.integers(0, 1))
def test_gradient_matches_differences_in_mpmath(parameters, u, choice):
    rt = parameters["t0"] + u * parameters["a"] ** 2
    gradient = ddm.logpdf_gradient(rt, choice, **parameters)
    for name in parameters:
        derivative = gradient[name]
        with mp.workdps(40):
            step = mp.mpf("1e-15")
            up, down = (
                compute_reference_logpdf(rt, choice, **parameters | {name: parameters[name] + h})
                for h in (step, -step)
            )
            assert derivative == pytest.approx(float((up - down) / (2 * step)), rel=1e-8, abs=1e-8)


def test_no_density_before_t0_or_at_infinity():
    assert (ddm.logpdf([0, 0.5, 1, np.inf], 1, v=0, a=2, z=0.5, t0=1) == -np.inf).all()


def test_deadline_values():
    parameters = {"v": -0.2, "a": 4, "z": 0.6}
    assert ddm.p_cooperate(**parameters) == pytest.approx(0.407711422622529, abs=1e-14)
    assert ddm.p_cooperate(**parameters, deadline=3) == pytest.approx(0.470910515146709, abs=1e-14)
    assert 1 - ddm.cdf(3, [0, 1], **parameters).sum() == pytest.approx(0.493320200612804, abs=1e-14)


@pytest.mark.parametrize("m", [-2000, -30, -1e-9, 1e-200, 1e-9, 0.7, 2000])
def test_choice_probability_at_extreme_drifts(m):
    expected = mp.expm1(-2 * mp.mpf(m) * 0.3) / mp.expm1(-2 * mp.mpf(m))
    assert ddm.p_cooperate(v=m, a=1, z=0.3) == pytest.approx(float(expected), rel=1e-12, abs=0)


@given(parameter_sets, st.floats(0.002, 2), st.integers(0, 1))
def test_cdf_is_the_integral_of_the_density(parameters, u, choice):
    rt = parameters["t0"] + u * parameters["a"] ** 2
    area = integrate.tanhsinh(
        lambda t: np.exp(ddm.logpdf(t, choice, **parameters)), parameters["t0"], rt, minlevel=7
    )
    assert ddm.cdf(rt, choice, **parameters) == pytest.approx(area.integral, abs=1e-9)


@given(parameter_sets, st.floats(0.001, 0.999), st.integers(0, 1))
def test_quantile_inverts_the_cdf(parameters, q, choice):
    cumulative, total = ddm.cdf([ddm.quantile(q, choice, **parameters), np.inf], choice, **parameters)
    assert cumulative / total == pytest.approx(q, abs=1e-7)


@pytest.mark.parametrize(
    "parameters",
    [
        {"v": 0, "a": 1, "z": 0.5},
        {"v": -0.2, "a": 4.6, "z": 0.6, "t0": 1.5},
        {"v": 3, "a": 2, "z": 0.03},
        {"v": -40, "a": 5, "z": 0.995},
    ],
)
def test_samples_follow_the_cdf(parameters):
    choice, rt = ddm.sample(**parameters, size=200_000, seed=1)
    levels = choice * ddm.cdf(np.inf, 0, **parameters) + ddm.cdf(rt, choice, **parameters)
    assert stats.kstest(levels, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("deadline", [0.5, 3])
def test_deadline_matches_an_euler_simulation(deadline):
    rng, n, step = np.random.default_rng(0), 20_000, deadline / 1000
    x = np.full(n, 0.6 * 4)
    for _ in range(1000):
        x += ((x > 0) & (x < 4)) * rng.normal(-0.4 * step, step**0.5, n)
    choice, rt = ddm.sample(v=-0.4, a=4, z=0.6, t0=1, deadline=deadline, size=400_000, seed=2)
    p = ddm.p_cooperate(v=-0.4, a=4, z=0.6, deadline=deadline)
    assert (x > 2).mean() == pytest.approx(p, abs=0.012)
    assert choice.mean() == pytest.approx(p, abs=0.003)
    assert rt.max() == 1 + deadline


@given(st.floats(-1e30, 1e30), st.floats(1e-30, 1e30), st.floats(1e-6, 1 - 1e-6), st.floats(1e-6, 1e6))
def test_every_accepted_parameter_gives_a_finite_result(v, a, z, time):
    assert np.isfinite(ddm.sample(v=v, a=a, z=z, size=20, seed=0)[1]).all()
    assert 0 <= ddm.p_cooperate(v=v, a=a, z=z, deadline=time) <= 1
    assert ddm.logpdf(time, 1, v=v, a=a, z=z) < np.inf


def test_broadcasting_and_seeds():
    parameters = {"v": [[0.1], [-0.1]], "a": [1, 2, 3], "z": 0.5}
    choice, rt = ddm.sample(**parameters, seed=3)
    assert choice.shape == rt.shape == ddm.logpdf(rt, choice, **parameters).shape == (2, 3)
    assert (ddm.sample(**parameters, seed=3)[1] == rt).all()
    assert (ddm.sample(**parameters, seed=4)[1] != rt).all()


@pytest.mark.parametrize(
    "invalid_argument",
    [{"a": 0}, {"a": np.inf}, {"z": 1}, {"z": 0}, {"t0": -1}, {"v": np.nan}, {"choice": -1}, {"rt": -2}],
)
def test_values_out_of_range_are_named(invalid_argument):
    with pytest.raises(ValueError, match=f"^{next(iter(invalid_argument))} must be"):
        ddm.logpdf(**{"rt": 1, "choice": 1, "v": 0, "a": 1, "z": 0.5, "t0": 0} | invalid_argument)
