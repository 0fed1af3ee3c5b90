"""Censor the fastest responses where they would make the posterior of t0 multimodal.

A very fast response is either a lapse or an upper bound on t0. The likelihood has a mode for each reading, several
nats apart, and no sampler visits all their combinations over many such responses or many clusters. Once the few
fastest are known only to be faster than the next one, a single mode is left. Censoring at an order statistic is
ignorable, so the posterior stays valid, and is a little wider.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..ddm.likelihood import ROUNDED, TIMED
from ..models.clusters import Clusters
from ..models.observations import Observations
from .laplace import Laplace, approximate_posterior
from .problem import build_problem
from .training import TrainingData

CENSORED_SHARE, MIN_CENSORED_COUNT = 0.025, 2
MIN_CLUSTER_SIZE = 8  # In smaller clusters the prior, not the fastest response, determines t0.
# With st0 the density rises slowly. A response below t0 then makes a second mode only if this many responses
# precede this multiple of t0.
MIN_FAST_COUNT, FAST_FACTOR = 8, 1.1


def find_posterior_mode(
    data: TrainingData, lapse: float | None, censor_fastest: bool | None = None
) -> tuple[TrainingData, Laplace]:
    """Return ``data``, with its leading edge censored or not, and the Laplace approximation at its mode.

    If ``censor_fastest`` is None, the edge is censored where t0 would have several modes.
    """
    if censor_fastest is None:
        censor_fastest, laplace = detect_multimodal_delay(data, lapse)
        if laplace and not censor_fastest:
            return data, laplace
    if censor_fastest and "t0" in data.model.links:
        data = _censor_data(data)
    return data, _maximize_posterior(data, lapse)


def detect_multimodal_delay(data: TrainingData, lapse: float | None) -> tuple[bool, Laplace | None]:
    """Return whether t0 would have several modes, and the approximation of ``data`` if the test needed it."""
    model = data.model
    if lapse == 0 or model.complete_cases or "t0" not in model.links:
        return False, None
    if _find_delay_clusters(data):
        return True, None
    laplace = _maximize_posterior(data, lapse)
    delays = laplace.compute_parameters()[model.parameters.index("t0")]
    times = np.where(data.observations.kind == TIMED, data.observations.time, np.inf)
    is_crowded = np.count_nonzero(times < FAST_FACTOR * delays) >= MIN_FAST_COUNT
    return bool((times < delays).any() and (is_crowded or "st0" not in model.links)), laplace


def _maximize_posterior(data: TrainingData, lapse: float | None) -> Laplace:
    return approximate_posterior(
        build_problem(data.model, data.matrix, data.observations, data.clusters, data.scales, lapse)
    )


def _find_delay_clusters(data: TrainingData) -> Clusters | None:
    """Return the smallest clusters by which t0 has a random effect."""
    candidates = [
        clusters
        for clusters, grouping in zip(data.clusters, data.model.random_effects, strict=True)
        if any(term.parameter == "t0" for term in grouping.terms)
    ]
    return max(candidates, key=lambda clusters: len(clusters.labels), default=None)


def _censor_data(data: TrainingData) -> TrainingData:
    """Return ``data`` with the leading edge censored, separately for each cluster that has its own t0."""
    delay_terms = [index for index, term in enumerate(data.model.terms) if term.parameter == "t0"]
    codes = clusters.codes if (clusters := _find_delay_clusters(data)) else np.zeros(len(data.rows), int)
    observations, count = censor_leading_edge(data.observations, codes, data.matrix[delay_terms])
    order = np.argsort(observations.kind, stable=True)
    note = f"{count:,} of the fastest times count only as faster than the next, so that t0 has a single mode."
    return data._replace(
        rows=data.rows[order],
        variables={name: values[order] for name, values in data.variables.items()},
        matrix=data.matrix.take(order, axis=1),
        observations=observations.select_rows(order),
        clusters=[Clusters(cluster_codes[order], labels) for cluster_codes, labels in data.clusters],
        notes=data.notes + [note] * bool(count),
    )


def censor_leading_edge(
    observations: Observations, codes: NDArray, matrix: NDArray
) -> tuple[Observations, int]:
    """Return ``observations`` with the fastest of each cluster in ``codes`` as intervals from 0, and their count.

    Times are ranked after regressing their logarithms on ``matrix``, the fixed terms of t0, within clusters.
    """
    rows = np.flatnonzero((observations.kind == TIMED) & (observations.time > 0))
    columns = pd.DataFrame(np.vstack([np.log(observations.time[rows]), matrix[:, rows]]).T)
    deviations = (columns - columns.groupby(codes[rows]).transform("mean")).to_numpy()
    is_varying = np.abs(deviations[:, 1:]).max(axis=0, initial=0) > 1e-9 * np.abs(matrix).max(axis=1)
    predictors = deviations[:, 1:][:, is_varying]
    residuals = pd.Series(deviations[:, 0] - predictors @ np.linalg.lstsq(predictors, deviations[:, 0])[0])
    clusters = residuals.groupby(codes[rows])
    ranks, sizes = clusters.rank(method="first"), clusters.transform("size")
    counts = np.ceil(CENSORED_SHARE * sizes).clip(lower=MIN_CENSORED_COUNT) * (sizes >= MIN_CLUSTER_SIZE)
    thresholds = residuals.where(ranks > counts).groupby(codes[rows]).transform("min")
    is_censored = (ranks <= counts).to_numpy()
    rows, (kind, choice, time, resolution) = rows[is_censored], (values.copy() for values in observations)
    limits = time[rows] * np.exp(thresholds - residuals).to_numpy()[is_censored]
    kind[rows], time[rows], resolution[rows] = ROUNDED, limits / 2, limits
    return Observations(kind, choice, time, resolution), len(rows)
