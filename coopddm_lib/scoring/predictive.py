"""Posterior predictive checks of choices and response times."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import validate_option
from ..experiment import Experiment
from ..features import compute


def predictive_checks(sampled: pd.DataFrame, experiment: Experiment, by: str | None = None) -> pd.DataFrame:
    """Compare statistics of the data with their posterior predictive distributions.

    Where the data were recorded on a grid, the sampled times are put on the same grid.

    Parameters
    ----------
    sampled : pandas.DataFrame
        The result of ``Fit.sample`` for ``experiment``.
    experiment : Experiment
        The observed data. Only its ``complete`` rows are used, and of those no timeouts.
    by : str, optional
        A column of the table, for separate checks at each of its levels.

    Returns
    -------
    pandas.DataFrame
        A row per statistic, or with ``by`` per level and statistic: the observed value (``people``), and the
        ``mean`` and 95% range (``low``, ``high``) over runs. An undefined statistic, such as a time in data or a
        fit without times, is omitted.

    Raises
    ------
    ValueError
        If ``by`` is not a column, or a run of ``sampled`` does not have a row per row of the table.
    """
    table, openings = experiment.table, experiment.openings
    if by is not None:
        validate_option("by", by, list(map(str, table.columns)))
    if (sampled["run"].value_counts() != len(table)).any():
        raise ValueError(
            f"sampled must come from Fit.sample for this experiment, with {len(table):,} rows per run"
        )
    previous = compute(experiment, ["last_choice", "last_share"])
    cooperated = previous["last_choice"].to_numpy() == 1
    majority_cooperated = previous["last_share"].to_numpy() >= 0.5
    contexts = {
        "overall": np.ones(len(table), dtype=bool),
        "after C, with cooperators": ~openings & cooperated & majority_cooperated,
        "after C, with defectors": ~openings & cooperated & ~majority_cooperated,
        "after D, with cooperators": ~openings & ~cooperated & majority_cooperated,
        "after D, with defectors": ~openings & ~cooperated & ~majority_cooperated,
        "opening a supergame": openings,
    }
    # Row 0 of ``choices`` and ``times`` is the data, and each further row a run.
    run_rows = sampled["run"].argsort(kind="stable").to_numpy().reshape(-1, len(table))
    choices = np.vstack([table["choice"], sampled["choice"].to_numpy(float)[run_rows]])
    times = np.vstack([table["rt"], _round_to_grid(sampled["rt"].to_numpy(float)[run_rows], experiment)])
    has_times = experiment.timed and sampled["rt"].notna().any()
    if has_times:
        choices[np.isnan(times)] = np.nan
    is_scored = experiment.complete.to_numpy() & (
        has_times or not experiment.timed or table["rt"].notna().to_numpy()
    )

    def check_rows(indices: NDArray) -> pd.DataFrame:
        rows = indices[is_scored[indices]]
        choice, rt = pd.DataFrame(choices[:, rows].T), pd.DataFrame(times[:, rows].T)
        statistics = pd.DataFrame(
            {
                **{f"cooperation: {name}": choice[mask[rows]].mean() for name, mask in contexts.items()},
                "time (s): 10th percentile": rt.quantile(0.1),
                "time (s): median to cooperate": rt.where(choice == 1).median(),
                "time (s): median to defect": rt.where(choice == 0).median(),
                "time (s): 90th percentile": rt.quantile(0.9),
            }
        )
        run_statistics = statistics.iloc[1:]
        checks = {
            "people": statistics.iloc[0],
            "mean": run_statistics.mean(),
            "low": run_statistics.quantile(0.025),
            "high": run_statistics.quantile(0.975),
        }
        return pd.DataFrame(checks).dropna()

    if by is None:
        return check_rows(np.arange(len(table)))
    levels = table.groupby(by, observed=True, dropna=False)
    return pd.concat(
        {level: check_rows(rows.index.to_numpy()) for level, rows in levels}, names=[by, "statistic"]
    )


def _round_to_grid(rt: NDArray, experiment: Experiment) -> NDArray:
    """Return the times ``rt``, of shape (runs, rows of ``experiment``), as its clock would have recorded them."""
    steps = experiment.rt_resolutions
    # A recorded time is a point of the row's grid.
    origins = np.nan_to_num(experiment.table["rt"].to_numpy())
    phases = np.random.default_rng(0).random(rt.shape) if experiment.rt_from_timestamps else 0.5
    step_counts = np.floor((rt - origins) / np.where(steps > 0, steps, 1) + phases)
    return np.where(steps > 0, origins + steps * step_counts, rt)
