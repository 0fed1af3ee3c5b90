"""Compare models by how well they predict players, groups or sessions that they were not fitted to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._parallel import run_tasks
from .._validation import validate_count
from ..experiment import Experiment
from ..inference.fitting import fit
from ..inference.leading_edge import detect_multimodal_delay
from ..inference.resolution import append_terms
from ..inference.training import compute_scales, prepare_training_data, resolve_lapse
from ..models.clusters import encode_clusters
from ..models.presets import resolve_model
from ..models.specification import Model
from .one_step import log_loss

MIN_CLUSTERS = 3
_DRAW_COUNT = 200  # Predictions use only the posterior means.


def cross_validate_models(
    models: Mapping[str, str | Model],
    experiment: Experiment,
    by: str = "session",
    *,
    folds: int = 10,
    lapse: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Score models on held-out clusters, one step ahead.

    A random effect that ``fit`` would add to one model is added to all, so that a treatment gets no credit for it.
    Likewise, if ``fit`` would censor the fastest times for one model, they are censored for all, in every fold.

    Parameters
    ----------
    models : mapping of str to Model or str
        The models by name.
    experiment : Experiment
        The data.
    by : str
        What is held out whole: "session", "group", "player" or any column. Use the level at which the treatment
        was assigned.
    folds : int
        The number of fits of each model. With no more clusters than this, each is held out by itself.
    lapse : float, optional
        A fixed lapse rate, as in ``fit``.
    seed : int
        The random seed of the folds and of the approximate fits.
    scheduler : str, optional
        The address of a Dask scheduler.

    Returns
    -------
    pandas.DataFrame
        A row per model, best first. ``elpd`` is the held-out log predictive density of choices and times, summed over
        the ``decisions`` that every model predicts, and ``choice_log_loss`` is in nats per decision. ``difference`` is
        ``elpd`` less the best model's, with its standard error ``se`` over clusters and a 95% interval from ``low``
        to ``high``.

    Raises
    ------
    ValueError
        If there are fewer than 3 clusters.
    """
    validate_count("folds", folds, 2)
    if not (isinstance(models, Mapping) and models):
        raise ValueError("models must map at least one name to a Model")
    codes, labels = encode_clusters(experiment, [by])
    if len(labels) < MIN_CLUSTERS:
        raise ValueError(
            f"Cross-validation by {by!r} needs at least {MIN_CLUSTERS} of them, and {experiment.name} has "
            f"{len(labels)}. Try by='group' or by='player'."
        )
    cluster_folds = np.random.default_rng(seed).permutation(len(labels)) % folds
    row_folds = np.append(cluster_folds, -1)[codes]
    declared = [resolve_model(model) for model in models.values()]
    prepared = [
        prepare_training_data(experiment, model, compute_scales(experiment, model)) for model in declared
    ]
    censor_fastest = any(
        detect_multimodal_delay(data, resolve_lapse(lapse, data.scales))[0] for data in prepared
    )
    settings = {"lapse": lapse, "seed": seed, "censor_fastest": censor_fastest}
    tasks = [
        (model, experiment, row_folds == fold, settings)
        for model in _align_random_effects(declared, [data.model for data in prepared])
        for fold in np.unique(cluster_folds)
    ]
    scores = np.full((len(models), 2, len(codes)), np.nan)
    results = run_tasks(_score_fold, tasks, label="Cross-validating", scheduler=scheduler)
    for index, (task, result) in enumerate(zip(tasks, results, strict=True)):
        scores[index * len(models) // len(tasks)][:, task[2]] = result

    is_scored = ~np.isnan(scores[:, 0]).any(axis=0)
    by_cluster = np.array([np.bincount(codes[is_scored], values[is_scored]) for values in scores[:, 0]])
    elpd = by_cluster.sum(axis=1)
    with np.errstate(invalid="ignore"):  # Without a lapse, a fast response can have a density of 0.
        differences = by_cluster - by_cluster[elpd.argmax()]
        se = np.sqrt(len(labels)) * differences.std(axis=1, ddof=1)
    difference, margin = differences.sum(axis=1), stdtrit(len(labels) - 1, 0.975) * se
    columns = {
        "elpd": elpd,
        "difference": difference,
        "se": se,
        "low": difference - margin,
        "high": difference + margin,
    }
    columns |= {"choice_log_loss": np.nanmean(scores[:, 1, is_scored], axis=1), "decisions": is_scored.sum()}
    return pd.DataFrame(columns, pd.Index(list(models), name="model")).sort_values("elpd", ascending=False)


def _align_random_effects(models: list[Model], completed: list[Model]) -> list[Model]:
    """Return the ``completed`` versions of ``models``, each with the random effects that were added to any of them."""
    added: dict[str, dict[str, None]] = {}
    for declared, model in zip(models, completed, strict=True):
        for name, formula in model.formulas.items():
            blocks = [str(block) for block in formula.random if block not in declared.formulas[name].random]
            added.setdefault(name, {}).update(dict.fromkeys(blocks))
    return [
        append_terms(model, {name: list(blocks) for name, blocks in added.items()}) for model in completed
    ]


def _score_fold(task: tuple[Model, Experiment, NDArray, dict[str, Any]]) -> NDArray:
    """Return the log predictive density and the choice's log loss in each held-out row."""
    model, experiment, is_held_out, settings = task
    fitted = fit(experiment.subset(~is_held_out), model, draws=_DRAW_COUNT, approximate=True, **settings)
    held_out = experiment.subset(is_held_out)
    predicted = fitted.predict(held_out)
    losses = log_loss(predicted["p_cooperate"], held_out.own_choices)
    return np.array([predicted["log_density"].fillna(pd.Series(-losses)), losses])
