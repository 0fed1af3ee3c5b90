"""The arrays that define a posterior: standardised design matrix, observations, priors and the latent layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.special import expit

from .._validation import validate_option
from ..features import Scales
from ..models.clusters import Clusters
from ..models.linear import Layout, build_layout, get_fixed_predictors
from ..models.links import find_identity_links
from ..models.observations import Observations
from ..models.posterior import build_posterior_dataset, get_summary_links
from ..models.priors import (
    LAPSE_PRIOR,
    SPREAD_SCALE,
    Exponential,
    Normal,
    get_intercept_prior,
    standardize_terms,
)
from ..models.specification import Model
from ..models.terms import Term
from .kernels import Likelihood, pack_terms
from .transport import Components, compute_prior_root

MAX_LEADING_CLUSTERS = 32  # Groupings up to this size precede the fixed effects: see ``laplace``.


class Standardizer(NamedTuple):
    """Coefficients as ``mean + factor @ latent``. For random effects, ``mean`` is 0."""

    mean: NDArray
    factor: NDArray


@dataclass(frozen=True, eq=False)
class Problem:
    """A posterior over a latent vector, which holds standardised fixed and random effects, and hyperparameters.

    The latent vector is a sequence of components: one for all fixed effects, with the lapse last, and one for each
    random term, with an entry per cluster. ``grouping_components`` has the first component of each grouping.
    """

    model: Model
    likelihood: Likelihood
    components: Components
    fixed_component: int
    grouping_components: list[int]
    fixed: Standardizer
    random: list[Standardizer]
    cluster_labels: list[list[str]]

    @property
    def fixed_slice(self) -> slice:
        """The fixed effects in the latent vector."""
        return slice(*self.components.starts[self.fixed_component : self.fixed_component + 2])

    def build_posterior(self, states: NDArray) -> xr.Dataset:
        """Return draws on the scale of the formulas, from (chains, draws, hyperparameters and latent entries)."""
        hyperparameters, latent = np.split(states, [-self.components.starts[-1]], axis=2)
        fixed = self.fixed.mean + latent[..., self.fixed_slice] @ self.fixed.factor.T
        lapse = self.likelihood.fixed_lapse
        arrays = {
            "coefficient": fixed[..., : len(self.model.terms)],
            "lapse": expit(fixed[..., -1]) if lapse < 0 else np.full(fixed.shape[:2], lapse),
        }
        if self.random:
            roots = np.array(
                [
                    [compute_prior_root(self.components, draw.copy())[0] for draw in chain]
                    for chain in hyperparameters
                ]
            )
        for grouping, first, (_, factor) in zip(
            self.model.random_effects, self.grouping_components, self.random, strict=True
        ):
            terms = slice(first, first + len(factor))
            start, stop = self.components.starts[[terms.start, terms.stop]]
            root = factor @ roots[..., terms, terms]
            covariance = root @ root.mT
            spreads = np.sqrt(np.einsum("...ii->...i", covariance))
            rows, columns = np.array(grouping.pairs, dtype=int).reshape(-1, 2).T
            arrays |= {
                grouping.qualify_name("effect"): factor
                @ latent[..., start:stop].reshape(*latent.shape[:2], len(factor), -1),
                grouping.qualify_name("spread"): spreads,
                grouping.qualify_name("correlation"): covariance[..., rows, columns]
                / np.maximum(spreads[..., rows] * spreads[..., columns], 1e-300),
            }
        return build_posterior_dataset(self.model, arrays, self.cluster_labels)


def build_problem(
    model: Model,
    matrix: NDArray,
    observations: Observations,
    clusters: Sequence[Clusters],
    scales: Scales,
    lapse: float | None,
) -> Problem:
    """Set up the posterior of ``model`` for the decisions in ``matrix``, ``observations`` and ``clusters``."""
    _validate_priors(model, lapse)
    median_rt = observations.compute_median_time()
    priors = {name: get_intercept_prior(name, link, median_rt) for name, link in model.links.items()}
    term_count, row_count = len(model.terms), matrix.shape[1]

    fixed = _standardize_fixed_effects(model, matrix[:term_count], priors, lapse)
    layout = build_layout(model, [codes for codes, _ in clusters], [len(labels) for _, labels in clusters])
    offsets = np.vstack([get_fixed_predictors(model, row_count), np.zeros(row_count)])
    # The lapse's log odds are one more predictor, whose only term is an intercept.
    targets = np.append(layout.targets[:term_count], len(offsets) - 1)[: len(fixed.mean)]
    fixed_matrix = np.vstack([matrix[:term_count], np.ones(row_count)])[: len(targets)]
    offsets += (fixed.mean * (targets == np.arange(len(offsets))[:, None])) @ fixed_matrix
    matrices = [fixed.factor.T @ fixed_matrix]

    # Each entry describes a component: its size, the index in its block, and the prior mean of its SD.
    random, entries = [], {-1: [(len(targets), 0, 0.0)]}
    for index, grouping in enumerate(model.random_effects):
        rows, blocks = matrix[layout.groupings == index], np.array(grouping.blocks)
        factor, entries[index] = np.zeros((len(rows), len(rows))), []
        for block in np.unique(blocks):
            indices = np.flatnonzero(blocks == block)
            terms = [grouping.terms[i] for i in indices]
            transform, _, term_scales = standardize_terms(terms, rows[indices])
            term_scales = term_scales * priors[terms[0].parameter].sd
            factor[np.ix_(indices, indices)] = np.linalg.inv(transform) * term_scales
            for position, (i, scale) in enumerate(zip(indices, term_scales, strict=True)):
                prior = model.priors.get(grouping.spread_names[i])
                mean = prior.mean / scale if prior and scale else SPREAD_SCALE
                entries[index].append((len(clusters[index].labels), position, mean * model.prior_scale))
        random.append(Standardizer(np.zeros(len(rows)), factor))
        matrices.append(factor.T @ rows)

    order = sorted(
        entries, key=lambda index: entries[index][0][0] if index >= 0 else MAX_LEADING_CLUSTERS + 0.5
    )
    sizes, positions, sd_means = map(
        np.array, zip(*(entry for index in order for entry in entries[index]), strict=True)
    )
    components = Components(np.append(0, sizes.cumsum()), np.arange(len(sizes)) - positions, sd_means)
    firsts = dict(
        zip(order, np.cumsum([0, *(len(entries[index]) for index in order)]).tolist(), strict=False)
    )
    starts = [components.starts[firsts[index] :][: len(entries[index])] for index in range(len(random))]
    layout = Layout(
        np.concatenate([targets, layout.targets[term_count:]]),
        np.concatenate([np.full(len(targets), -1), layout.groupings[term_count:]]),
        np.concatenate([components.starts[firsts[-1]] + np.arange(len(targets)), *starts]),
        layout.codes,
    )
    standardized = np.vstack(matrices)
    likelihood = Likelihood(
        standardized,
        layout,
        offsets,
        pack_terms(standardized, layout, offsets),
        observations,
        find_identity_links(model),
        -1.0 if lapse is None else float(lapse),
        float(scales.window),
        float(scales.lapse_tail),
    )
    grouping_components = [firsts[index] for index in range(len(random))]
    labels = [labels for _, labels in clusters]
    return Problem(model, likelihood, components, firsts[-1], grouping_components, fixed, random, labels)


def find_constant_terms(problem: Problem) -> list[Term]:
    """Return the fixed terms that are held at 0, since the data cannot tell them from their lower-order terms."""
    terms, is_free = problem.model.terms, problem.fixed.factor.any(axis=0)
    return [
        term
        for term, free in zip(terms, is_free, strict=False)
        if not free and str(term) not in problem.model.priors
    ]


def _standardize_fixed_effects(
    model: Model, matrix: NDArray, priors: dict[str, Normal], lapse: float | None
) -> Standardizer:
    """Return the prior of the coefficients and of an estimated lapse's log odds."""
    count = len(model.terms) + (lapse is None)
    transform, means, sds = np.eye(count), np.zeros(count), np.zeros(count)
    for parameter, prior in priors.items():
        if indices := [index for index, term in enumerate(model.terms) if term.parameter == parameter]:
            standardization = standardize_terms([model.terms[index] for index in indices], matrix[indices])
            transform[np.ix_(indices, indices)] = standardization.transform
            means[indices], sds[indices] = (
                prior.mean * standardization.means,
                prior.sd * standardization.scales,
            )
    for index, term in enumerate(model.terms):
        if isinstance(custom := model.priors.get(str(term)), Normal):
            transform[index], means[index], sds[index] = np.eye(count)[index], custom.mean, custom.sd
    sds *= model.prior_scale
    if lapse is None and isinstance(lapse_prior := model.priors.get("lapse", LAPSE_PRIOR), Normal):
        means[-1], sds[-1] = lapse_prior.mean, lapse_prior.sd
    inverse = np.linalg.inv(transform)
    return Standardizer(inverse @ means, inverse * sds)


def _validate_priors(model: Model, lapse: float | None) -> None:
    spreads = {name for grouping in model.random_effects for name in grouping.spread_names}
    correlations = {name for grouping in model.random_effects for name in grouping.correlation_names}
    names = [
        name
        for name in get_summary_links(model)
        if name not in correlations and (name != "lapse" or lapse is None)
    ]
    for name, prior in model.priors.items():
        validate_option("A name in priors", name, names)
        if not isinstance(prior, expected_type := Exponential if name in spreads else Normal):
            raise ValueError(f"The prior of {name!r} must be a cd.{expected_type.__name__}, not {prior!r}")
