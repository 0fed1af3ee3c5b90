"""Scores of single predictions, and intervals for their means."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..experiment import Experiment
from ..models.fit import Fit

RESAMPLE_COUNT = 2000
_BATCH_SIZE = 2**16  # Resampled indices per array operation, which bounds memory.


class Interval(NamedTuple):
    """A mean with its 95% interval.

    Attributes
    ----------
    mean : float
        The point estimate.
    low, high : float
        The interval's limits.
    """

    mean: float
    low: float
    high: float


def log_loss(p: ArrayLike, choice: ArrayLike) -> NDArray:
    """Compute the log loss of each binary prediction.

    Parameters
    ----------
    p : array_like
        Predicted probability of choice 1.
    choice : array_like
        Observed choice, 1 or 0.

    Returns
    -------
    numpy.ndarray
        Loss in nats; infinite where the observed choice had probability 0.

    Examples
    --------
    >>> cd.scoring.log_loss([0.5, 0.9], [1, 0]).round(3).tolist()
    [0.693, 2.303]
    """
    p, choice = np.asarray(p, dtype=float), np.asarray(choice, dtype=float)
    with np.errstate(divide="ignore"):
        return -np.log(choice * p + (1 - choice) * (1 - p))


def compute_decision_losses(fit: Fit, experiment: Experiment, *, new_players: bool = False) -> pd.DataFrame:
    """Compute each decision's one-step-ahead log loss, for the choice and for the choice with its time.

    Parameters
    ----------
    fit : Fit
        The model to score.
    experiment : Experiment
        The data. Only its ``complete`` rows are scored.
    new_players : bool
        Treat every player as unknown to the fit, as in ``Fit.predict``.

    Returns
    -------
    pandas.DataFrame
        ``session``, ``player``, ``round``, and the ``choice`` and ``joint`` losses in nats, with the index
        labels of ``experiment.table``. A time-out has the ``joint`` loss of its censored time, and no ``choice`` loss.
    """
    predicted = fit.predict(experiment, new_players=new_players)
    losses = predicted[["session", "player", "round"]].assign(
        choice=log_loss(predicted["p_cooperate"], experiment.own_choices), joint=-predicted["log_density"]
    )
    return losses[experiment.complete]


def mean_interval(values: ArrayLike, groups: ArrayLike | pd.DataFrame, seed: int = 0) -> Interval:
    """Compute a mean with a 95% cluster-bootstrap interval.

    Parameters
    ----------
    values : array_like
        The observations.
    groups : array_like or pandas.DataFrame
        The cluster of each value, such as its player. The columns of a table together form the label.
    seed : int
        Seed of the 2,000 resamples.

    Returns
    -------
    Interval
        The mean and its percentile interval.

    Raises
    ------
    ValueError
        If ``values`` is empty or contains NaN.

    Examples
    --------
    >>> cd.scoring.mean_interval([0, 0, 1, 1], ["a", "a", "b", "b"])
    Interval(mean=0.5, low=0.0, high=1.0)
    """
    values = np.asarray(values, dtype=float)
    if not len(values) or np.isnan(values).any():
        raise ValueError("values must be non-empty and have no NaN: select the rows to score first")
    labels = pd.DataFrame(groups)
    group_indices = labels.groupby(list(labels), sort=False, dropna=False).ngroup().to_numpy()
    sums, counts = np.bincount(group_indices, values), np.bincount(group_indices)
    rng, means = np.random.default_rng(seed), np.empty(RESAMPLE_COUNT)
    resamples_per_batch = max(1, _BATCH_SIZE // len(sums))
    for start in range(0, RESAMPLE_COUNT, resamples_per_batch):
        batch = means[start : start + resamples_per_batch]
        indices = rng.integers(len(sums), size=(len(batch), len(sums)))
        batch[:] = sums[indices].sum(axis=1) / counts[indices].sum(axis=1)
    return Interval(float(values.mean()), *np.quantile(means, [0.025, 0.975], method="nearest").tolist())
