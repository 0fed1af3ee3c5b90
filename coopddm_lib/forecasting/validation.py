"""Forecast treatments that a model was not fitted on, and score the forecasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import validate_option
from ..datasets.ipd import COVARIATES
from ..models.cross_study import SCALES
from ..models.presets import assumed
from ..models.specification import Model
from ..simulation.agents import Population
from ..simulation.rounds import compute_cooperation_curves
from .estimation import estimate_model
from .evidence import Treatment
from .forecast import forecast_cooperation

_REPLY_MODEL = Model(v="0 + offset + last_choice + last_share", a=1, z=0.5, t0=0)


def forecast_held_out(
    treatments: Sequence[Treatment], by: str = "study", seed: int = 0, *, names: Sequence[str] | None = None
) -> pd.DataFrame:
    """Cross-validate the cross-study model: refit it without a treatment, and forecast that from its design alone.

    Parameters
    ----------
    treatments : sequence of Treatment
        The evidence.
    by : {"study", "treatment"}
        Hold out the whole study, or only the treatment. In the second case the study's other treatments inform
        its random effects.
    seed : int
        The random seed.
    names : sequence of str, optional
        The treatments to forecast; by default all.

    Returns
    -------
    pandas.DataFrame
        A row per ``treatment``, with its ``study``, the ``observed`` share, and the forecast's ``mean``, ``low``
        and ``high``.
    """
    rows = []
    for training, held_out in _split_folds(treatments, by, names):
        study = held_out[0].study
        estimate = estimate_model(
            training, study if any(other.study == study for other in training) else None
        )
        for treatment in held_out:
            forecast = forecast_cooperation(treatment.design, seed=seed, estimate=estimate)
            rows.append(
                _describe_treatment(treatment)
                | {name: getattr(forecast, name) for name in ("mean", "low", "high")}
            )
    return pd.DataFrame(rows).set_index("treatment")


def forecast_nay_vorobeychik(
    treatments: Sequence[Treatment], by: str = "study", seed: int = 0
) -> pd.DataFrame:
    """Cross-validate a rebuilt model of Nay and Vorobeychik (2016) on the two-player collection.

    One pooled logistic regression predicts the first move from the rules, and another the later moves from the rules,
    the round and both players' previous moves. Their agents play each held-out design in closed loop.

    Parameters
    ----------
    treatments : sequence of Treatment
        The evidence. Those without ``covariates`` are neither fitted nor forecast.
    by, seed
        As in ``forecast_held_out``.

    Returns
    -------
    pandas.DataFrame
        As from ``forecast_held_out``, without an interval.
    """
    from sklearn.linear_model import LogisticRegression

    treatments = [treatment for treatment in treatments if treatment.covariates is not None]
    inputs = {treatment: _build_training_rows(treatment) for treatment in treatments}
    rows = []
    for training, held_out in _split_folds(treatments, by, None):
        matrix, choices, weights = map(np.concatenate, zip(*map(inputs.__getitem__, training), strict=True))
        regression = LogisticRegression(alpha=1e-2, fit_intercept=False, solver="newton-cholesky")
        coefficients = regression.fit(matrix, choices, sample_weight=weights).coef_[0]
        for treatment in held_out:
            design, rounds = treatment.design, np.arange(1, treatment.design.rounds + 1)
            offsets, after_own, after_other = (
                _build_two_stage_matrix(treatment, rounds, *moves) @ coefficients
                for moves in ((0, 0), (1, 0), (0, 1))
            )
            slopes = {"last_choice": after_own[-1] - offsets[-1], "last_share": after_other[-1] - offsets[-1]}
            named = {f"v: {name}": value for name, value in ({"offset": 1.0} | slopes).items()}
            design = replace(design, columns={"offset": offsets[:, None]})
            population = Population.from_fit(assumed(_REPLY_MODEL, named, scales=SCALES), design, 0, seed)
            curve = compute_cooperation_curves(population, design, 2000, seed).mean(axis=1)
            rows.append(_describe_treatment(treatment) | {"mean": float(design.pool_rounds(curve))})
    return pd.DataFrame(rows).set_index("treatment")


def score_forecasts(forecasts: pd.DataFrame) -> pd.Series:
    """Score held-out forecasts, with each treatment counted once.

    Parameters
    ----------
    forecasts : pandas.DataFrame
        The columns ``observed`` and ``mean``, and optionally ``low`` and ``high``.

    Returns
    -------
    pandas.Series
        ``rmse``, and the ``coverage`` and mean ``width`` of any intervals.

    Examples
    --------
    >>> cd.forecasting.score_forecasts(pd.DataFrame({"observed": [0.5], "mean": [0.25]})).to_dict()
    {'rmse': 0.25}
    """
    scores = {"rmse": np.sqrt(np.mean((forecasts["observed"] - forecasts["mean"]) ** 2))}
    if "low" in forecasts:
        scores["coverage"] = forecasts["observed"].between(forecasts["low"], forecasts["high"]).mean()
        scores["width"] = (forecasts["high"] - forecasts["low"]).mean()
    return pd.Series(scores)


def _split_folds(
    treatments: Sequence[Treatment], by: str, names: Sequence[str] | None
) -> Iterator[tuple[list[Treatment], list[Treatment]]]:
    """Yield the training and the held-out treatments of each fold that has one of ``names``."""
    validate_option("by", by, ["study", "treatment"])
    for name in names or ():
        validate_option("Each of names", name, [treatment.name for treatment in treatments])
    attribute = "study" if by == "study" else "name"
    targets = [treatment for treatment in treatments if names is None or treatment.name in names]
    for key in dict.fromkeys(getattr(treatment, attribute) for treatment in targets):
        training = [treatment for treatment in treatments if getattr(treatment, attribute) != key]
        yield training, [treatment for treatment in targets if getattr(treatment, attribute) == key]


def _describe_treatment(treatment: Treatment) -> dict[str, object]:
    return {"treatment": treatment.name, "study": treatment.study, "observed": treatment.cooperation}


def _build_training_rows(treatment: Treatment) -> tuple[NDArray, NDArray, NDArray]:
    """Return the matrix, the choices and their weights, with a row per choice and row of the counts."""
    counts = treatment.counts
    moves = (counts[name].to_numpy() > 0 for name in ("reply_own", "reply_others"))
    matrix = _build_two_stage_matrix(treatment, counts["group_round"].to_numpy(), *moves)
    weights = np.concatenate([counts["cooperated"], counts["decisions"] - counts["cooperated"]])
    return np.vstack([matrix, matrix]), np.repeat([1, 0], len(counts)), weights


def _build_two_stage_matrix(
    treatment: Treatment, rounds: NDArray, own: NDArray | int, other: NDArray | int
) -> NDArray:
    """Return the terms of both regressions side by side, each 0 in the other's ``rounds``."""
    assert treatment.covariates is not None
    r1, r2, risk, error, delta, infin, contin = treatment.covariates.loc[rounds, COVARIATES].to_numpy().T
    static = [1, r1, r2, risk, error, delta, infin, contin, delta * r1, delta * r2, delta * infin]
    dynamic = [*static, rounds, own, other, error * other]
    return np.column_stack(
        [term * (rounds == 1) for term in static] + [term * (rounds > 1) for term in dynamic]
    )
