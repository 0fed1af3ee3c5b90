from itertools import pairwise, product

import numpy as np
import pytest
from scipy import integrate, special

from coopddm_lib import ddm
from coopddm_lib.ddm.likelihood import CENSORED, CHOICE_ONLY, ROUNDED, STAMPED, TIMED, compute_log_likelihood
from coopddm_lib.ddm.observations import FIELD_LENGTH

KINDS = [TIMED, CHOICE_ONLY, CENSORED, ROUNDED, STAMPED]
NAMES = ["a", "v", "z", "t0", "sv", "sz", "st0"]


def evaluate_likelihood(kind, choice, time, resolution, parameters, lapse=0.0, window=10.0, tail=0.0):
    parameters = np.array(parameters, float, order="C").reshape(len(parameters), -1)
    columns = (np.full(parameters.shape[1], values, float) for values in (choice, time, resolution))
    return compute_log_likelihood(
        np.full(parameters.shape[1], kind, np.int8), *columns, parameters, lapse, window, tail
    )


def build_grid(edges):
    """Return the nodes and weights of a 12-point Gauss-Legendre rule between consecutive edges."""
    nodes, weights = special.roots_legendre(12)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def integrate_by_brute_force(kind, choice, time, resolution, parameters):
    """Integrate the four-parameter density, which is tested against mpmath, on fixed fine grids."""
    a, v, z, t0, sv, sz, st0 = parameters
    starts, start_weights = np.array([z]), np.ones(1)
    if sz:
        grading = np.geomspace(1e-6, 0.5, 12)
        offsets, start_weights = build_grid(np.unique([0, *grading, *(1 - grading), 1]))
        starts = z + sz * (offsets - 0.5)
    end = time - t0
    times, weights = np.array([end]), np.ones(1)
    if kind != TIMED or st0:
        half_width = {ROUNDED: resolution / 2, STAMPED: resolution}.get(kind, 0)
        knots = np.add.outer([end - st0, end], [-half_width, 0, half_width]).ravel()
        low = 0 if kind == CHOICE_ONLY else max(knots.min(), 0)
        high = max(end, 0) + 12 * a * a if kind in (CHOICE_ONLY, CENSORED) else knots.max()
        if high <= 0:
            return -np.inf
        edges = [
            *knots,
            *np.geomspace(max(low, 1e-18), high, 80),
            *(high - (high - low) * 0.5 ** np.arange(12)),
        ]
        times, weights = build_grid(np.unique(np.clip(edges, low, high)))
        errors = (times - end)[:, None]
        if st0 and kind != TIMED:  # The midpoint rule is exact between the kinks of the recording kernel.
            kinks = np.clip(np.array([-np.inf, -half_width, 0, half_width, np.inf]) - errors, 0, st0)
            errors, shares = errors + (kinks[:, 1:] + kinks[:, :-1]) / 2, np.diff(kinks) / st0
        else:
            shares = 1 / st0 if st0 else 1
        kernel = {
            CENSORED: errors > 0,
            ROUNDED: (abs(errors) < resolution / 2) / resolution,
            STAMPED: np.maximum(1 - abs(errors) / resolution, 0) / resolution,
        }.get(kind, np.ones(errors.shape))
        weights = weights * (kernel * shares).sum(axis=1)
    terms, t = [], times[:, None]
    for side in (0, 1) if kind == CENSORED else (choice,):
        # Girsanov's factor exp(v·x - v²t/2) for the displacement x, averaged over the normal drift.
        x = a * (side - starts)
        tilt = (sv**2 * x**2 + 2 * v * x - v**2 * t) / (2 + 2 * sv**2 * t) - np.log1p(sv**2 * abs(t)) / 2
        logp = ddm.logpdf(np.maximum(t, 0), side, v=0, a=a, z=starts) + tilt
        terms.append(special.logsumexp(logp, b=np.outer(weights, start_weights)))
    return np.logaddexp.reduce(terms)


def draw_cases(seed, count, variability):
    """Return choices, times, resolutions and parameters that cover fast responses, tails and limits."""
    rng = np.random.default_rng(seed)
    a, z = np.exp(rng.uniform(-1, 2.3, count)), rng.uniform(0.02, 0.98, count)
    v = rng.normal(size=count) * 10 ** rng.uniform(-2.5, 1.3, count) / a
    sv = 10 ** rng.uniform(-1, 1, count) / a
    sz = 2 * np.minimum(z, 1 - z) * rng.choice([1e-4, 0.1, 0.5, 0.9, 0.999], count)
    st0 = a * a * 10 ** rng.choice([-8, -5, -3.5, -2, -1.5, -1, -0.5, 0.5], count)
    parameters = np.array([a, v, z, rng.uniform(0, 1, count), sv, sz, st0])
    parameters[4:] *= np.array(variability)[:, None]
    time = parameters[3] + a * a * 10 ** rng.uniform(-2.7, 1, count)
    return rng.integers(0, 2, count), time, a * a * 10 ** rng.uniform(-3, 0.3, count), parameters


@pytest.mark.parametrize(("kind", "variability"), list(product(KINDS, product([0, 1], repeat=3))))
def test_likelihood_matches_brute_force(kind, variability):
    cases = draw_cases(kind, 2 if variability[1] else 25, variability)
    expected = [integrate_by_brute_force(kind, *case) for case in zip(*cases[:3], cases[3].T, strict=True)]
    assert evaluate_likelihood(kind, *cases)[0] == pytest.approx(expected, abs=1e-6, rel=0)


@pytest.mark.parametrize("variability", [(0, 0, 0), (0, 0, 1), (1, 0, 0), (0, 1, 0), (1, 1, 1)])
@pytest.mark.parametrize("lapse", [0.0, 0.05])
def test_gradient_matches_central_differences(variability, lapse):
    *observations, parameters = draw_cases(7, 100, variability)
    parameters[6] = np.maximum(parameters[6], 0.003 * parameters[0] ** 2) * variability[2]
    kinds, a = np.repeat(KINDS, 20), parameters[0]
    gradient = evaluate_likelihood(kinds, *observations, parameters, lapse, tail=0.1)[1]
    scales = [a, 1 / a, np.minimum(parameters[2], 1 - parameters[2]), 0.01 * a * a, *parameters[4:]]
    for index, scale in enumerate(scales):
        step = 1e-5 * np.eye(7)[:, [index]] * scale
        up, down = (
            evaluate_likelihood(kinds, *observations, parameters + h, lapse, tail=0.1)[0]
            for h in (step, -step)
        )
        assert gradient[index] * scale == pytest.approx((up - down) / 2e-5, abs=1e-4, rel=1e-4), NAMES[index]
    if lapse:
        up, down = (
            evaluate_likelihood(kinds, *observations, parameters, lapse + h, tail=0.1)[0]
            for h in (1e-6, -1e-6)
        )
        assert gradient[7] == pytest.approx((up - down) / 2e-6, abs=1e-5)


@pytest.mark.parametrize("tail", [0.0, 0.2])
@pytest.mark.parametrize("time", [0.0, 0.3, 4.0, 9.8, 10.3, 600.0])
def test_lapses_mix_into_every_kind(time, tail):
    def integrate_lapses(weight, low, high):
        edges = np.unique(np.clip([low, time, 10, high], max(low, 0), high))
        return sum(
            integrate.quad(lambda t: weight(t) * compute_density(t), *span)[0] for span in pairwise(edges)
        )

    def compute_density(t):
        return (1 - tail) / 10 if t <= 10 else tail * 10 / t**2

    lapse_likelihoods = [
        compute_density(time) / 2,
        0.5,
        integrate_lapses(lambda t: 1, time, np.inf),
        integrate_lapses(lambda t: 1 / 2, time - 1, time + 1) / 2,
        integrate_lapses(lambda t: (1 - abs(t - time) / 2) / 2, time - 2, time + 2) / 2,
    ]
    parameters = np.tile([[4], [-0.3], [0.6], [0.5], [0], [0], [0.4]], 5)
    expected = 0.9 * np.exp(evaluate_likelihood(KINDS, 1, time, 2, parameters)[0]) + 0.1 * np.array(
        lapse_likelihoods
    )
    logp, gradient = evaluate_likelihood(KINDS, 1, time, 2, parameters, 0.1, tail=tail)
    assert np.exp(logp) == pytest.approx(expected, rel=1e-7, abs=0)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("kind", [ROUNDED, STAMPED])
@pytest.mark.parametrize("variability", [(0, 0, 0), (0, 0, 0.7), (0.4, 0.3, 0.7)])
def test_probabilities_of_recorded_times_sum_to_one(kind, variability):
    parameters = np.tile(np.array([2, 0.3, 0.4, 0.1, *variability])[:, None], 100)
    logp = evaluate_likelihood(kind, np.repeat([0, 1], 50), np.tile(np.arange(50) / 2, 2), 0.5, parameters)[0]
    assert np.exp(logp).sum() * 0.5 == pytest.approx(1, abs=1e-7)


def test_row_order_and_zero_variability_do_not_change_results():
    choice, time, resolution, parameters = draw_cases(3, 2000, (0, 0, 0))
    kinds, order = np.repeat(KINDS, 400), np.random.default_rng(0).permutation(2000)
    logp, gradient = evaluate_likelihood(kinds, choice, time, resolution, parameters[:4], 0.02)
    shuffled = evaluate_likelihood(
        kinds[order], choice[order], time[order], resolution[order], parameters[:, order], 0.02
    )
    assert shuffled[0] == pytest.approx(logp[order], abs=1e-8)
    assert shuffled[1][[0, 1, 2, 3, 7]] == pytest.approx(gradient[:, order], abs=1e-6, rel=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("row_count", [1, 7, 8, 9, FIELD_LENGTH - 1, FIELD_LENGTH + 1])
def test_padding_does_not_change_results(kind, row_count):
    cases = draw_cases(5, 300, (0, 0, 1))
    logp, gradient = evaluate_likelihood(kind, *cases, 0.02, tail=0.1)
    actual = evaluate_likelihood(kind, *(values[..., -row_count:] for values in cases), 0.02, tail=0.1)
    # An unrolled loop and its remainder fuse multiplications differently, and differences amplify that rounding.
    assert actual[0] == pytest.approx(logp[-row_count:], abs=1e-10)
    assert actual[1] == pytest.approx(gradient[:, -row_count:], rel=1e-7)


@pytest.mark.parametrize("variability", [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1)])
@pytest.mark.parametrize("lapse", [0.0, 0.01])
def test_extreme_parameters_give_no_nan_and_finite_gradients(variability, lapse):
    rng = np.random.default_rng(0)
    parameters = np.exp(rng.uniform(-25, 25, (7, 500)) * rng.random(500))
    parameters[1] *= rng.choice([-1, 0, 1], 500)
    parameters[2] = special.expit(np.log(parameters[2]))
    parameters[5] = 2 * np.minimum(parameters[2], 1 - parameters[2]) * rng.choice([0.3, 1], 500)
    parameters[4:] *= np.array(variability)[:, None]
    time = rng.choice([0, 1, 3, 1000], 500)
    logp, gradient = evaluate_likelihood(
        np.repeat(KINDS, 100), rng.integers(0, 2, 500), time, 1, parameters, lapse, tail=0.1
    )
    assert (logp < np.inf).all()
    assert np.isfinite(gradient[:, logp > -np.inf]).all()
    assert not lapse or np.isfinite(logp).all()
