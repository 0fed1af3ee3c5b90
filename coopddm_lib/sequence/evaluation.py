"""Scores for predicted choices: proper ones, the paper's own, and cross-validation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..scoring import Interval, log_loss, mean_interval
from .classical import baselines
from .conversion import Choices, as_trajectories
from .predictors import lstm
from .training import Recipe
from .trajectories import Trajectories, validate_unpadded

# A linear model can give a choice probability 0, which would make its log loss infinite.
MIN_PROBABILITY = 1e-3
INTERVAL_COLUMNS = list(Interval._fields)


def _encode_targets(p: NDArray, data: Trajectories) -> NDArray:
    actual = data.one_hot()[:, 1:]
    if p.shape != actual.shape:
        raise ValueError(f"Predictions for {data} must have the shape {actual.shape}, not {p.shape}")
    return actual


def _mask_unscored(values: NDArray, data: Trajectories) -> NDArray:
    """Return ``values``, whose last step is that of ``data``, with NaN at the steps that are not scored."""
    if data.mask is None or values.ndim < 2:
        return values
    mask = np.insert(data.mask, 0, True, axis=1)[:, -values.shape[1] :]
    return np.where(mask.T, values.T, np.nan).T


def most_likely(p: NDArray) -> NDArray:
    """Put all probability on the likeliest option, as the paper's argmax does.

    Parameters
    ----------
    p : NDArray
        Probabilities of shape (rows, steps - 1, options).

    Returns
    -------
    NDArray
        One-hot predictions shaped like ``p``.
    """
    return np.eye(p.shape[-1])[p.argmax(axis=-1)]


def running_share(p: NDArray) -> NDArray:
    """Compute the cumulative mean over steps, which the paper's curves show.

    Parameters
    ----------
    p : NDArray
        Values of shape (rows, steps, ...).

    Returns
    -------
    NDArray
        An array shaped like ``p``.
    """
    return p.cumsum(axis=1) / np.ones(p.shape).cumsum(axis=1)


def share_error(p: NDArray, data: Trajectories) -> NDArray:
    """Compute the paper's Iowa metric: squared errors in each row's running shares.

    Parameters
    ----------
    p : NDArray
        Probabilities of shape (rows, steps - 1, options).
    data : Trajectories
        The observed trajectories.

    Returns
    -------
    NDArray
        An array shaped like ``p``.

    Raises
    ------
    ValueError
        If ``p`` does not match ``data``.
    """
    validate_unpadded(data, "share_error")
    return (running_share(most_likely(p)) - running_share(_encode_targets(p, data))) ** 2


def decision_scores(p: NDArray, data: Choices) -> dict[str, NDArray]:
    """Score each decision.

    Parameters
    ----------
    p : NDArray
        Probabilities of shape (rows, steps - 1, options).
    data : Trajectories | Experiment
        The observed trajectories.

    Returns
    -------
    dict[str, NDArray]
        ``"MSE"`` (averaged over the options), ``"log loss"`` (nats) and ``"accuracy"``, each (rows, steps - 1),
        with NaN outside ``scored``.

    Raises
    ------
    ValueError
        If ``p`` does not match ``data``.
    """
    data = as_trajectories(data)
    actual = _encode_targets(p, data)
    scores = {
        "MSE": ((p - actual) ** 2).mean(axis=2),
        "log loss": log_loss(np.clip((p * actual).sum(axis=2), MIN_PROBABILITY, 1), 1),
        "accuracy": (most_likely(p) * actual).sum(axis=2),
    }
    return {name: _mask_unscored(values, data) for name, values in scores.items()}


def interval(values: NDArray, data: Choices, seed: int = 0) -> Interval:
    """Estimate a mean by a cluster bootstrap over groups.

    Parameters
    ----------
    values : NDArray
        An array with one row per trajectory.
    data : Trajectories | Experiment
        The observed trajectories.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    Interval
        The mean over the scored steps and its 95% interval, which is NaN for a single group.
    """
    data = as_trajectories(data)
    values = _mask_unscored(values, data).reshape(len(data), -1)
    rows, columns = np.nonzero(~np.isnan(values))
    return _estimate_interval(values[rows, columns], data.group[rows], seed)


def _estimate_interval(values: NDArray, groups: NDArray, seed: int) -> Interval:
    if len(pd.unique(groups)) > 1:
        return mean_interval(values, groups, seed=seed)
    return Interval(float(values.mean()), np.nan, np.nan)


def score(predictions: Mapping[str, NDArray], data: Choices, seed: int = 0) -> pd.DataFrame:
    """Score the predictions of several models.

    Parameters
    ----------
    predictions : Mapping[str, NDArray]
        Probabilities of shape (rows, steps - 1, options), by model name.
    data : Trajectories | Experiment
        The observed trajectories.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    pd.DataFrame
        The mean and 95% interval of each score, indexed by ``model`` and ``metric``.

    Raises
    ------
    ValueError
        If a prediction does not match ``data``.

    Examples
    --------
    >>> train, test = cd.sequence.stand_in("ipd")[:200].split()
    >>> p = cd.sequence.baselines(train)["Logistic"].predict(test)
    >>> list(cd.sequence.score({"Logistic": p}, test).columns)
    ['mean', 'low', 'high']
    """
    data = as_trajectories(data)
    rows = {
        (model, metric): interval(values, data, seed)
        for model, p in predictions.items()
        for metric, values in decision_scores(p, data).items()
    }
    return pd.DataFrame(
        list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["model", "metric"]), INTERVAL_COLUMNS
    )


def by_step(series: Mapping[str, NDArray], data: Choices) -> pd.DataFrame:
    """Compute the mean and 95% interval at each step.

    A chart has thousands of these, so they come from standard errors clustered by group, without resampling.

    Parameters
    ----------
    series : Mapping[str, NDArray]
        Arrays of shape (rows, steps) by model name, whose last step is that of ``data``.
    data : Trajectories | Experiment
        The observed trajectories.

    Returns
    -------
    pd.DataFrame
        Columns ``model``, ``step`` (from 1), ``mean``, ``low`` and ``high``.
    """
    data = as_trajectories(data)
    frames, step_count = [], data.choice.shape[1]
    for model, values in series.items():
        masked = pd.DataFrame(_mask_unscored(values, data), dtype=float)
        mean = masked.mean().to_numpy()
        residuals = (masked - mean).groupby(data.group).sum().to_numpy()
        half_width = 1.96 * np.sqrt((residuals**2).sum(axis=0)) / np.maximum(masked.count().to_numpy(), 1)
        bounds = (0, 1) if np.nanmin(values) >= 0 and np.nanmax(values) <= 1 else (-np.inf, np.inf)
        step = np.arange(step_count - len(mean), step_count) + 1
        frames.append(
            pd.DataFrame(
                {
                    "model": model,
                    "step": step,
                    "mean": mean,
                    "low": (mean - half_width).clip(*bounds),
                    "high": (mean + half_width).clip(*bounds),
                }
            )
        )
    return pd.concat(frames, ignore_index=True)


def calibration(predictions: Mapping[str, NDArray], data: Choices, seed: int = 0) -> pd.DataFrame:
    """Tabulate observed choice frequencies in ten bins of predicted probability.

    In the dilemma the event is cooperating; in the Iowa task every deck counts.

    Parameters
    ----------
    predictions : Mapping[str, NDArray]
        Probabilities of shape (rows, steps - 1, options), by model name.
    data : Trajectories | Experiment
        The observed trajectories.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    pd.DataFrame
        Columns ``model``, ``predicted``, ``n`` (bin size), and the observed ``mean`` with its 95% ``low`` and
        ``high``.
    """
    data = as_trajectories(data)
    rows, first_option = [], int(data.task == "ipd")
    for model, p in predictions.items():
        chosen, p = _encode_targets(p, data)[..., first_option:], p[..., first_option:]
        group, bin_indices = (
            np.broadcast_to(data.group[:, None, None], p.shape),
            np.minimum(p * 10, 9).astype(int),
        )
        for bin_index in np.unique(bin_indices[data.scored]):
            in_bin = (bin_indices == bin_index) & data.scored[..., None]
            observed = _estimate_interval(chosen[in_bin], group[in_bin], seed)
            rows.append((model, p[in_bin].mean(), in_bin.sum(), *observed))
    return pd.DataFrame(rows, columns=["model", "predicted", "n", *INTERVAL_COLUMNS])


def calibration_error(bins: pd.DataFrame) -> pd.Series:
    """Compute the expected calibration error.

    Parameters
    ----------
    bins : pd.DataFrame
        A ``calibration`` table.

    Returns
    -------
    pd.Series
        The mean absolute difference between predicted and observed frequencies, by model.
    """
    weighted = bins.assign(error=(bins["mean"] - bins["predicted"]).abs() * bins["n"])
    totals = weighted.groupby("model", sort=False)[["error", "n"]].sum()
    return totals["error"] / totals["n"]


def cross_validate(
    data: Choices, recipe: Recipe, *, splits: int = 5, seed: int = 0, scheduler: str | None = None
) -> pd.DataFrame:
    """Score the baselines and an LSTM on repeated random 80/20 splits.

    Parameters
    ----------
    data : Trajectories | Experiment
        The observed trajectories.
    recipe : Recipe
        Architecture and training hyperparameters.
    splits : int
        Number of splits.
    seed : int
        Seed of the training and of the first split; split k uses ``seed + k``.
    scheduler : str | None
        Address of a Dask scheduler. None uses this machine's cores.

    Returns
    -------
    pd.DataFrame
        The mean scores, one row per ``split`` and ``model``.
    """
    data = as_trajectories(data)
    test_masks = [data.held_out(seed + split) for split in range(splits)]
    networks = lstm(data, recipe, members=[~test for test in test_masks], seed=seed, scheduler=scheduler)
    rows = []
    for split, test in enumerate(test_masks):
        for model, predictor in (baselines(data[~test]) | {"LSTM": networks[split]}).items():
            scores = decision_scores(predictor.predict(data[test]), data[test])
            rows.append(
                {"split": split, "model": model} | {name: np.nanmean(s) for name, s in scores.items()}
            )
    return pd.DataFrame(rows)
