"""Fit a declared model to an experiment. The samplers take seconds to import, so they load on first use."""

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from .._validation import validate_count
from ..experiment import Experiment
from ..features import Conditions, Scales
from ..models.contrasts import build_reference
from ..models.fit import Fit
from ..models.observations import select_training_rows
from ..models.posterior import build_summary
from ..models.presets import resolve_model
from ..models.specification import PARAMETERS, Model
from .hamiltonian import Corrector
from .laplace import Laplace, approximate_posterior
from .leading_edge import find_posterior_mode
from .problem import build_problem, find_constant_terms
from .training import compute_scales, prepare_training_data, resolve_lapse


def fit(
    experiment: Experiment,
    model: str | Model = "best",
    *,
    lapse: float | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int = 0,
    approximate: bool = False,
    choices_only: bool = False,
    censor_fastest: bool | None = None,
) -> Fit:
    """Sample the posterior of a model, and check that the draws have converged.

    Parameters
    ----------
    experiment : Experiment
        The training data.
    model : str or Model
        A declaration, or ``"best"`` or ``"paper"``.
    lapse : float, optional
        The share of decisions that are guesses. It is estimated unless given; the paper's is 0.
    draws : int
        Draws per chain, or in total if ``approximate``. More are added until the diagnostics pass.
    chains : int
        The number of NUTS chains.
    seed : int
        The random seed.
    approximate : bool
        In place of NUTS, draw from the Laplace approximation and correct each draw by a short Hamiltonian
        trajectory. It is several times faster, and has looser diagnostics.
    choices_only : bool
        Ignore the response times, as for data that have none: fit a logistic regression on the formula for v.
    censor_fastest : bool, optional
        Count the fastest 2.5% of times only as faster than the next. By default that is done where they would give
        t0 several modes.

    Returns
    -------
    Fit
        The posterior. Its ``notes`` say what was added to the model and which decisions were left out.

    Raises
    ------
    ValueError
        If the model names an unknown column, or the data are too few.
    ConvergenceError
        If the draws fail the diagnostics.

    Examples
    --------
    >>> model = cd.Model(v="last_share + (1 | player)", z=0.5)
    >>> fit = cd.fit(cd.load("demo"), model, approximate=True, draws=200)
    >>> fit.summary().index.tolist()
    ['a: intercept', 'v: last_share', 'v: intercept', 't0: intercept', 'v: SD between players', 'lapse']
    """
    validate_count("draws", draws, 100)
    validate_count("chains", chains, 2)
    validate_count("seed", seed, 0)
    model = resolve_model(model)
    scales = compute_scales(experiment, model, choices_only)
    lapse = resolve_lapse(lapse, scales)
    data = prepare_training_data(experiment, model, scales)
    model = data.model
    if not model.terms:
        raise ValueError(
            "The model has no coefficient to estimate. To simulate from fixed values, use cd.assumed."
        )
    data, laplace = find_posterior_mode(data, lapse, censor_fastest)
    notes = data.notes + [
        f"The term '{term}' never changes in these data, or only with its lower-order terms, so it is held at 0."
        for term in find_constant_terms(laplace.problem)
    ]
    idata = sample_posterior(laplace, draws=draws, chains=chains, seed=seed, approximate=approximate)
    if approximate:
        notes.append(
            "The draws are from the Laplace approximation, corrected by short Hamiltonian trajectories."
        )
    elif divergence_count := int(idata["sample_stats"]["diverging"].sum()):
        notes.append(f"The chains agree, but {divergence_count} transitions diverged despite small steps.")
    first_round = estimate_first_round(experiment, model, scales, lapse)
    drift = laplace.curvature.compute_predictors(laplace.latent)[PARAMETERS.index("v")]
    idata["reference"] = build_reference(data.variables, drift)
    return Fit(
        model,
        scales,
        idata,
        first_round,
        experiment.games,
        experiment.label,
        len(data.rows),
        tuple(notes),
        experiment.cohort,
        Conditions.from_experiment(experiment),
    )


def sample_posterior(
    laplace: Laplace, *, draws: int, chains: int = 4, seed: int, approximate: bool
) -> xr.DataTree:
    """Return converged draws with their summary, starting from the approximation ``laplace`` at the mode."""
    problem = laplace.problem
    with threadpool_limits(1, "blas"):  # Idle BLAS threads would spin on the cores that the chains need.
        corrector = Corrector(laplace, seed)
        corrector.warm_up()
        if approximate:
            from .approximation import sample_approximately

            idata, diagnostics = sample_approximately(corrector, draws)
        else:
            from .nuts import sample_nuts

            idata, diagnostics = sample_nuts(corrector, draws, chains)
    has_lapse = problem.likelihood.fixed_lapse < 0
    idata["summary"] = build_summary(
        problem.model, idata["posterior"].to_dataset(), has_lapse=has_lapse, diagnostics=diagnostics
    )
    return idata


def estimate_first_round(
    experiment: Experiment, model: Model, scales: Scales, lapse: float | None
) -> dict[str, float]:
    """Return the posterior mode of one DDM for the earliest observed round, with ``model``'s fixed values."""
    fixed_values = {
        name: value for name, value in model.fixed_values.items() if name in PARAMETERS and name != "v"
    }
    pooled = Model(**fixed_values)  # type: ignore[arg-type]
    observations, is_observed = select_training_rows(pooled, experiment, scales)
    rounds = experiment.table["round"].to_numpy()
    rows = np.flatnonzero(is_observed & (rounds == rounds[is_observed].min()))
    problem = build_problem(
        pooled, np.ones((len(pooled.terms), len(rows))), observations.select_rows(rows), [], scales, lapse
    )
    values = approximate_posterior(problem).compute_parameters()[:, 0]
    return dict(zip(PARAMETERS, values.tolist(), strict=True))
