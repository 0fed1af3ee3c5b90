"""The Laplace approximation, as a map from white coordinates to the posterior.

The likelihood is replaced by a Gaussian in the latent effects. Together with their prior that factorises into a
Gaussian for each effect given those before it, by a sparse LDL decomposition. The map keeps the likelihood's part of
each conditional and takes the prior's part from the current hyperparameters, so it follows the funnel between a
random effect's SD and its effects. It is a bijection however rough the Gaussian is: samplers stay exact.

Groupings with few clusters come before the fixed effects, in the eigenbasis of their posterior covariance. The
uncertainty of a treatment that is assigned by cluster then widens and narrows with the clusters' SD.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import SuperLU, splu
from threadpoolctl import threadpool_limits

from ..models.links import apply_links
from .curvature import Curvature
from .kernels import NO_SCORES, compute_total_likelihood
from .problem import Problem
from .transport import Transport, apply_transport, compute_prior_root, pull_back_transport

MAX_NEWTON_STEPS = 60
DIFFERENCE_STEP = (
    0.05  # In prior SDs of a predictor: wide enough to smooth the kinks where t0 passes a response time.
)


class Laplace:
    """A ``problem``'s Gaussian approximation around the current ``latent`` vector and ``hyperparameters``."""

    def __init__(self, problem: Problem) -> None:
        self.problem, components = problem, problem.components
        self.curvature = Curvature(problem.likelihood, components.starts[-1])
        block_indices = np.arange(len(components.sd_means)) - components.block_starts
        self.hyperparameters = np.zeros((1 + block_indices)[components.sd_means > 0].sum())
        self.hyper_scales = np.full(len(self.hyperparameters), 0.3)
        self.latent = self._find_start()
        layout, row_norms = problem.likelihood.layout, np.sqrt(np.mean(problem.likelihood.matrix**2, axis=1))
        self.steps = np.zeros(len(problem.likelihood.offsets))
        np.maximum.at(self.steps, layout.targets, DIFFERENCE_STEP * np.minimum(row_norms, 1))

    def evaluate_likelihood(self, latent: NDArray) -> tuple[float, NDArray]:
        """Return the log likelihood of ``latent`` and its gradient."""
        return compute_total_likelihood(self.problem.likelihood, latent, NO_SCORES)

    def evaluate_posterior(self, transport: Transport, white: NDArray) -> tuple[float, NDArray, NDArray]:
        """Return the log posterior of ``white``, its gradient, and the hyperparameters and latent vector."""
        log_prior, state, tape = apply_transport(self.problem.components, transport, white)
        value, by_latent = self.evaluate_likelihood(state[len(self.hyperparameters) :])
        return (
            log_prior + value,
            pull_back_transport(self.problem.components, transport, tape, by_latent),
            state,
        )

    def compute_parameters(self) -> NDArray:
        """Return the DDM parameters at ``latent``, as (parameters, rows)."""
        likelihood, linear = self.problem.likelihood, self.curvature.compute_predictors(self.latent)
        return apply_links(linear[:-1], likelihood.is_identity, likelihood.window)[0]

    def find_mode(self) -> None:
        """Alternate Newton steps in the latent vector with maximising the Laplace marginal in the hyperparameters."""
        for tolerance in (5.0, 1.0, 0.05) if len(self.hyperparameters) else (1e-3,):
            for _ in range(MAX_NEWTON_STEPS):
                if self._take_newton_step() < tolerance:
                    break
            if len(self.hyperparameters):
                self._optimize_hyperparameters()

    def rebuild_transport(self, states: NDArray) -> Transport:
        """Return the map for the likelihood's average curvature over posterior draws ``states``."""
        self.hyperparameters = states[:, : len(self.hyperparameters)].mean(axis=0)
        return self.build_transport(list(states[:, len(self.hyperparameters) :]))

    def build_transport(self, latents: Sequence[NDArray] = ()) -> Transport:
        """Return the map that linearises the likelihood's gradient over ``latents``, or else is centred on ``latent``.

        The gradient at a single point is not extrapolated: where t0 nears a response time, that can land far off.
        """
        prior, mean = self._compute_prior_precisions(), self.latent
        hessian, factorization = self._factorize_precision(latents or [self.latent], prior)
        if latents:
            gradient = np.mean([self.evaluate_likelihood(latent)[1] for latent in latents], axis=0)
            mean = factorization.solve((hessian @ np.mean(latents, axis=0) + gradient)[::-1])[::-1].copy()

        # Row i of this lower triangle is entry i's conditional precision times its regression on earlier entries.
        conditionals = sparse.csr_array(factorization.U)[::-1, ::-1]
        count = self.problem.fixed_slice.stop
        leading = conditionals[:count, :count].toarray()
        precision = leading.T @ (leading / np.diag(leading)[:, None])
        rotation = self._find_rotation(np.linalg.inv(precision), prior)
        root = np.linalg.cholesky((rotation.T @ precision @ rotation)[::-1, ::-1])
        leading = (root * np.diag(root)).T[::-1, ::-1]
        shift = np.concatenate([leading @ (rotation.T @ mean[:count]), (conditionals @ mean)[count:]])
        padded = sparse.csr_array(leading)
        padded.resize(count, len(mean))
        conditionals = sparse.vstack([padded, conditionals[count:]])
        coupling = sparse.tril(conditionals, -1, format="csr")
        return Transport(
            np.concatenate([self.hyperparameters, np.zeros(len(mean))]),
            np.concatenate([self.hyper_scales, np.ones(len(mean))]),
            np.zeros((len(self.hyperparameters), len(self.hyperparameters) + len(mean))),
            np.maximum(conditionals.diagonal() - prior, 0),
            shift,
            coupling.indptr.astype(np.uint32),
            coupling.indices.astype(np.uint32),
            coupling.data,
            rotation,
        )

    def _find_start(self) -> NDArray:
        """Return the prior mean, with t0 lowered until every response is possible without a lapse."""
        problem, latent = self.problem, np.zeros(self.problem.components.starts[-1])
        layout = problem.likelihood.layout
        is_delay = (layout.targets == problem.model.parameters.index("t0")) & (layout.groupings < 0)
        direction = np.linalg.lstsq(
            problem.likelihood.matrix[is_delay].T, np.ones(problem.likelihood.matrix.shape[1])
        )[0]
        for _ in range(100):
            if np.isfinite(self.evaluate_likelihood(latent)[0]):
                return latent
            latent[layout.offsets[is_delay]] -= 0.25 * direction / max(np.linalg.norm(direction), 1e-300)
        raise ValueError(
            "Some responses are faster than this model's t0 allows. Estimate a lapse, or free t0."
        )

    def _compute_prior_precisions(self) -> NDArray:
        """Return one over the prior variance of each latent entry.

        Correlations are left out of the Gaussian. What they tell of an effect is proportional to its SD, so holding
        that fixed would create a funnel where the SD is near 0.
        """
        root = compute_prior_root(self.problem.components, self.hyperparameters)[0]
        return np.repeat(1 / (root**2).sum(axis=1), np.diff(self.problem.components.starts))

    def _factorize_precision(
        self, latents: Sequence[NDArray], prior: NDArray
    ) -> tuple[sparse.csc_array, SuperLU]:
        """Return the likelihood's curvature, and the posterior precision's LU decomposition in reverse order.

        Where the Hessian is not positive definite, it is mixed with the outer product of the scores, which is.
        """
        hessian = observed = self.curvature.compute_hessian(latents, self.steps)
        get_outer_product = cache(lambda: self.curvature.compute_outer_product(latents))
        for share in 0, 0.2, 0.5, 1:
            if share:
                hessian = (
                    get_outer_product()
                    if share == 1
                    else (1 - share) * observed + share * get_outer_product()
                )
            reversed_precision = sparse.csc_array((hessian + sparse.diags_array(prior))[::-1, ::-1])
            factorization = splu(
                reversed_precision, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True}
            )
            if (factorization.U.diagonal()[::-1] > 0.5 * prior).all():
                break
        return hessian, factorization

    def _take_newton_step(self) -> float:
        """Move ``latent`` uphill at the current hyperparameters, and return the gain in log density."""
        prior = self._compute_prior_precisions()

        def compute_objective(latent: NDArray) -> tuple[float, NDArray]:
            value, gradient = self.evaluate_likelihood(latent)
            return value - prior @ latent**2 / 2, gradient - prior * latent

        value, gradient = compute_objective(self.latent)
        step = self._factorize_precision([self.latent], prior)[1].solve(gradient[::-1])[::-1]
        for halving in range(30):
            if (gain := compute_objective(candidate := self.latent + step / 2**halving)[0] - value) >= 0:
                self.latent = candidate
                return gain
        return 0.0

    def _optimize_hyperparameters(self) -> None:
        """Maximise the density of the white coordinates at zero noise, which is the Laplace marginal."""
        transport, count = self.build_transport(), len(self.hyperparameters)

        def compute_objective(white: NDArray) -> tuple[float, NDArray]:
            value, gradient, _ = self.evaluate_posterior(
                transport, np.concatenate([white, np.zeros(len(self.latent))])
            )
            return (-value, -gradient[:count]) if np.isfinite(value) else (1e300, np.zeros(count))

        bounds = [(-4, 4)] * count
        optimum = minimize(
            compute_objective, np.zeros(count), jac=True, bounds=bounds, options={"maxiter": 10, "gtol": 0.05}
        ).x
        differences = [
            compute_objective(optimum + step)[1] @ step - compute_objective(optimum - step)[1] @ step
            for step in np.eye(count) / 2
        ]
        self.hyperparameters = self.hyperparameters + self.hyper_scales * optimum
        self.hyper_scales = self.hyper_scales / np.sqrt(
            np.maximum(2 * np.array(differences), self.hyper_scales**2)
        )

    def _find_rotation(self, covariance: NDArray, prior: NDArray) -> NDArray:
        """Return the eigenbasis of each leading grouping, given the ``covariance`` of the leading entries."""
        problem, rotation = self.problem, np.eye(len(covariance))
        starts = problem.components.starts
        for first, grouping in zip(problem.grouping_components, problem.model.random_effects, strict=True):
            if first < problem.fixed_component:
                spans = [slice(*starts[row : row + 2]) for row in range(first, first + len(grouping.terms))]
                vectors = np.linalg.eigh(sum(covariance[span, span] * prior[span.start] for span in spans))[1]
                for span in spans:
                    rotation[span, span] = vectors[:, ::-1]
        return rotation


def approximate_posterior(problem: Problem) -> Laplace:
    """Return the approximation of ``problem`` at its posterior mode."""
    laplace = Laplace(problem)
    with threadpool_limits(1, "blas"):
        laplace.find_mode()
    return laplace
