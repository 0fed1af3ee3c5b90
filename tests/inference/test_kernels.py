from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import coopddm_lib as cd
from coopddm_lib.ddm.likelihood import CENSORED, CHOICE_ONLY, ROUNDED, TIMED, compute_log_likelihood
from coopddm_lib.inference.kernels import NO_SCORES, Likelihood, compute_total_likelihood, pack_terms
from coopddm_lib.inference.laplace import Laplace
from coopddm_lib.inference.problem import build_problem
from coopddm_lib.inference.training import compute_scales, prepare_training_data
from coopddm_lib.inference.transport import Components, compute_prior_root
from coopddm_lib.models.linear import Layout
from coopddm_lib.models.links import apply_links, pull_back_links
from coopddm_lib.models.observations import Observations

CROSSED = cd.Model(
    a="1 + (1 | round)",
    v="last_share + (1 + last_share + last_choice | player) + (1 + last_share | round)",
    sv="1",
    sz="1",
    st0="1",
)


def build_laplace(experiment, model, lapse=None):
    scales = compute_scales(experiment, model)
    data = prepare_training_data(experiment, model, scales)
    return Laplace(build_problem(data.model, data.matrix, data.observations, data.clusters, scales, lapse))


@pytest.mark.parametrize(
    ("model", "lapse", "limit"),
    [(cd.MODELS["paper"], 0.03, None), (cd.MODELS["best"], None, 9), (CROSSED, None, None)],
)
def test_gradient_matches_central_differences(demo, model, lapse, limit):
    laplace = build_laplace(replace(demo.subset(demo.table["round"] < 12), time_limit=limit), model, lapse)
    transport, rng = laplace.build_transport(), np.random.default_rng(0)
    white = rng.normal(0, 0.5, len(transport.scale))
    gradient = laplace.evaluate_posterior(transport, white)[1]
    for direction in rng.normal(size=(4, len(white))):
        above, below = (
            laplace.evaluate_posterior(transport, white + step * direction)[0] for step in (1e-5, -1e-5)
        )
        assert gradient @ direction == pytest.approx((above - below) / 2e-5, rel=1e-3)


def test_log_posterior_matches_plain_numpy_with_a_numerical_jacobian(demo):
    experiment = demo.subset((demo.table["player"] < 6) & (demo.table["round"] < 15))
    laplace = build_laplace(experiment, cd.Model(a="last_choice", v="habit + (1 + last_share | player)"))
    problem, transport = laplace.problem, laplace.build_transport()
    table, regressors = (
        experiment.table[experiment.complete],
        cd.features.compute(experiment)[experiment.complete],
    )
    gaps = []
    for white in np.random.default_rng(1).normal(0, 0.7, (3, len(transport.scale))):
        value, _, state = laplace.evaluate_posterior(transport, white)
        draw = problem.build_posterior(state[None, None]).isel(chain=0, draw=0)
        beta, effects, lapse = (draw[name].to_numpy() for name in ("coefficient", "effect", "lapse"))
        a = np.exp(beta[0] * regressors["last_choice"] + beta[1])
        player_effects = effects[:, table["player"]]
        v = (
            beta[2] * regressors["habit"]
            + beta[3]
            + player_effects[0]
            + player_effects[1] * regressors["last_share"]
        ) / a
        density = np.exp(
            cd.ddm.logpdf(
                table["rt"], table["choice"], v=v, a=a, z=stats.logistic.cdf(beta[4]), t0=np.exp(beta[5])
            )
        )
        likelihood = np.log((1 - lapse) * density + lapse * 0.95 / 2 / problem.likelihood.window).sum()
        assert laplace.evaluate_likelihood(state[3:].copy())[0] == pytest.approx(likelihood)

        sds, correlation = stats.expon(scale=0.4).ppf(stats.norm.cdf(state[:2])), np.tanh(state[2])
        covariance = np.outer(sds, sds) * [[1, correlation], [correlation, 1]]
        prior = (
            stats.norm.logpdf(state[:2]).sum()
            + stats.beta(2, 2).logpdf((correlation + 1) / 2)
            + np.log(1 - correlation**2)
        )
        prior += stats.multivariate_normal(cov=covariance).logpdf(state[3:15].reshape(2, 6).T).sum()
        prior += stats.norm.logpdf(state[15:]).sum()
        jacobian = [
            (laplace.evaluate_posterior(transport, white + step)[2] - state) / 1e-6
            for step in 1e-6 * np.eye(len(white))
        ]
        gaps.append(value - likelihood - prior - np.linalg.slogdet(jacobian)[1])
    assert np.ptp(gaps) < 1e-3


def draw_likelihood(row_count, parameter_count, constant_share, offset_sd, lapse):
    """Return a random ``Likelihood`` with four kinds of row, and its design as (predictors, rows, latent)."""
    rng = np.random.default_rng(row_count)
    targets = np.repeat([0, 1, 2, 3, parameter_count - 1, parameter_count, 1], [5, 2, 1, 3, 1, 1, 2])
    groupings, starts = np.repeat([-1, 0], [13, 2]), np.append(np.arange(14), 18)
    layout = Layout(
        targets, groupings, starts, np.sort(rng.integers(5, size=(1, row_count), dtype=np.uint32))
    )
    matrix = rng.normal(0, 0.1, (15, row_count))
    matrix[(rng.random(15) < constant_share) | (targets == parameter_count)] = 0.2
    offsets = np.array([[*(0.7, 0.1, 0.2, -2, -1, -2, -1)[:parameter_count], -3]]).T.repeat(row_count, 1)
    offsets[:-1] += rng.normal(0, offset_sd, (parameter_count, row_count))
    kinds = rng.choice(np.int8([TIMED, CHOICE_ONLY, CENSORED, ROUNDED]), row_count, p=[0.7, 0.1, 0.1, 0.1])
    observations = Observations(
        np.sort(kinds),
        rng.integers(2, size=row_count) * 1.0,
        rng.uniform(0.6, 6, row_count),
        np.full(row_count, 0.1),
    )
    design = np.zeros((parameter_count + 1, row_count, 23))
    for target, grouping, start, values in zip(targets, groupings, starts, matrix, strict=True):
        design[target, np.arange(row_count), start + (grouping >= 0) * layout.codes[0]] = values
    packed_terms, is_identity = pack_terms(matrix, layout, offsets), np.zeros(parameter_count, bool)
    return Likelihood(
        matrix, layout, offsets, packed_terms, observations, is_identity, lapse, 5.0, 0.1
    ), design


@pytest.mark.parametrize("lapse", [0.0, 0.02, -1.0])
@pytest.mark.parametrize(
    "arguments", [(1, 4, 0, 0), (37, 7, 0.4, 0.1), (1003, 4, 0.4, 0), (1003, 4, 0, 0.1), (1003, 4, 1, 0)]
)
def test_total_likelihood_matches_a_dense_design_and_the_sum_over_rows(arguments, lapse):
    likelihood, design = draw_likelihood(*arguments, lapse)
    latent, scores = np.random.default_rng(0).normal(size=23), np.empty_like(likelihood.offsets)
    linear = likelihood.offsets + design @ latent
    lapse = lapse if lapse >= 0 else stats.logistic.cdf(linear[-1, 0])
    parameters, slopes = apply_links(linear[:-1], likelihood.is_identity, 5.0)
    logp, expected_scores = compute_log_likelihood(*likelihood.observations, parameters, lapse, 5.0, 0.1)
    pull_back_links(expected_scores, slopes)
    expected_scores[-1] *= lapse * (1 - lapse)
    total, gradient = compute_total_likelihood(likelihood, latent, scores)
    assert total == pytest.approx(logp.sum(), rel=1e-11)
    assert scores == pytest.approx(expected_scores, rel=1e-7, abs=1e-9)
    assert gradient == pytest.approx(np.tensordot(expected_scores, design), rel=1e-8)


def test_a_response_before_t0_makes_the_total_impossible_and_the_gradient_finite():
    likelihood, _ = draw_likelihood(1003, 4, 0.4, 0, 0.0)
    likelihood.observations.time[300] = 0.01
    total, gradient = compute_total_likelihood(likelihood, np.zeros(23), NO_SCORES)
    assert total == -np.inf
    assert np.isfinite(gradient).all()


def test_correlations_have_the_lkj_marginals():
    components = Components(np.arange(4), np.zeros(3, int), np.ones(3))
    points = np.random.default_rng(0).normal(size=(20_000, 6))
    roots, _, log_priors, _ = zip(*(compute_prior_root(components, point) for point in points), strict=True)
    weights = np.exp(np.array(log_priors) + (points**2).sum(axis=1) / 2)
    rows = np.array(roots) / np.linalg.norm(roots, axis=2, keepdims=True)
    variances = np.average((rows @ rows.mT) ** 2, axis=0, weights=weights)[np.triu_indices(3, 1)]
    assert variances == pytest.approx(
        1 / (2 * 2 + 3 - 1), abs=0.008
    )  # LKJ(η) in d dimensions: 1 / (2η + d - 1).
