"""How much a fit's conclusions depend on its priors."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..experiment import Experiment
from ..models.presets import resolve_model
from ..models.specification import Model
from .fitting import fit
from .leading_edge import detect_multimodal_delay
from .training import compute_scales, prepare_training_data, resolve_lapse

SENSITIVE_SHIFT = 0.5  # In posterior SDs.


def check_prior_sensitivity(
    experiment: Experiment,
    model: str | Model = "best",
    *,
    factors: Sequence[float] = (0.5, 2),
    lapse: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Refit a model with narrower and wider priors on all coefficients and random effects.

    Parameters
    ----------
    experiment : Experiment
        The training data.
    model : str or Model
        The model, with any priors of your own.
    factors : sequence of float
        The factors on the priors' widths.
    lapse : float, optional
        A fixed lapse rate, as in ``fit``.
    seed : int
        The random seed of the approximate fits.

    Returns
    -------
    pandas.DataFrame
        A row per ``quantity`` and ``factor``, 1 included: ``mean``, ``sd``, ``low``, ``high``, the ``shift`` of the
        mean in SDs of the declared fit, and whether it is ``sensitive``: that shift or the relative change of the
        SD passes 0.5.
    """
    model = resolve_model(model)
    data = prepare_training_data(experiment, model, compute_scales(experiment, model))
    # All fits censor the same times, so that only their priors differ.
    censor_fastest, _ = detect_multimodal_delay(data, resolve_lapse(lapse, data.scales))
    summaries = {}
    for factor in sorted({1, *factors}):
        scaled = model if factor == 1 else replace(model, prior_scale=model.prior_scale * factor)
        summary = fit(
            experiment, scaled, lapse=lapse, seed=seed, approximate=True, censor_fastest=censor_fastest
        ).summary()
        summaries[factor] = summary[["mean", "sd", "low", "high"]]
    declared = summaries[1]
    for factor, summary in summaries.items():
        shift, widening = (
            (summary["mean"] - declared["mean"]) / declared["sd"],
            summary["sd"] / declared["sd"] - 1,
        )
        summaries[factor] = summary.assign(
            shift=shift, sensitive=(shift.abs() > SENSITIVE_SHIFT) | (widening.abs() > SENSITIVE_SHIFT)
        )
    return pd.concat(summaries, names=["factor"]).swaplevel().loc[declared.index]
