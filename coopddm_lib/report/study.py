"""An experiment with the settings and the fits that the sections of its report share."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from .._validation import validate_count
from ..experiment import Experiment
from ..inference.fitting import fit
from ..models.fit import Fit
from ..models.matrices import get_column
from ..models.presets import resolve_model
from ..models.specification import Model
from ..models.terms import format_level
from .formatting import quote_label
from .models import build_history_model, build_treatment_model
from .sections import MissingFitError
from .treatments import Treatment, resolve_treatment

DRAW_COUNT = 500  # Per chain for NUTS. Both samplers add draws until their diagnostics pass.
MIN_REPLICATES, MAX_REPLICATED_DECISIONS = 20, 2_000_000


@dataclass(eq=False)
class Study:
    """What the sections of a report share. ``prepare_study`` builds one.

    Attributes
    ----------
    experiment : Experiment
        The data, with categorical treatment columns.
    treatment : Treatment or None
        The treatment factors, and the unit to which each was assigned.
    history_model : Model
        The model that predicts and replays, with any treatment terms.
    treatment_model : Model or None
        The model of the treatment's total effect.
    scored_model : Model
        The history model without added treatment terms, as it is scored against baselines that have none.
    nuts_limit, runs, seed, call
        As in ``prepare_study``.
    history_fit : Fit or None
        The fit of ``history_model``, once ``summarize_fit`` has made it.
    """

    experiment: Experiment
    treatment: Treatment | None
    history_model: Model
    treatment_model: Model | None
    scored_model: Model
    nuts_limit: int | None
    runs: int
    seed: int
    call: Callable[..., Any] = field(repr=False)
    history_fit: Fit | None = field(default=None, repr=False)

    @property
    def conditions(self) -> pd.Series:
        """The label of each row's condition, as a categorical. Without a treatment it is the experiment's label."""
        table = self.experiment.table
        if self.treatment is None:
            return pd.Series(self.experiment.label, table.index, dtype="category")
        return table[self.treatment.column].cat.rename_categories(format_level)

    @property
    def replicate_count(self) -> int:
        """The number of simulated replicates in each check."""
        return min(self.runs, max(MIN_REPLICATES, MAX_REPLICATED_DECISIONS // len(self.experiment.table)))


def prepare_study(
    experiment: Experiment,
    treatment: Sequence[str] | None = None,
    *,
    reference: Sequence[str] = (),
    model: str | Model = "best",
    formulas: Mapping[str, str | float] | None = None,
    nuts_limit: int | None = 20_000,
    runs: int = 100,
    seed: int = 0,
    call: Callable[..., Any] = operator.call,
) -> Study:
    """Find an experiment's treatment and declare the models of its report. Nothing is fitted yet.

    Parameters
    ----------
    experiment : Experiment
        The data.
    treatment : sequence of str, optional
        The treatment columns, or ``[]`` for none. By default, those with a header such as ``treatment``,
        ``condition`` or ``arm``.
    reference : sequence of str
        The level of each treatment column with which the others are compared. By default one named like
        ``control``, or else the first in sorted order.
    model : str or Model
        The history model.
    formulas : mapping, optional
        A formula or a fixed value by DDM parameter, for both models.
    nuts_limit : int or None
        The number of decisions up to which NUTS samples the main model: the treatment model, or without a treatment
        the history model. Other fits are approximate. With None, NUTS samples both models at any size.
    runs : int
        The number of simulated replicates in each check. A very large experiment gets fewer.
    seed : int
        The random seed of all fits, splits and simulations.
    call : callable
        Called as ``call(function, *args, **kwargs)`` for each slow step, as ``cd.page.cached`` can be.

    Returns
    -------
    Study

    Raises
    ------
    ValueError
        If a column, a level or a formula is invalid.

    Examples
    --------
    >>> study = cd.report.prepare_study(cd.load("demo"))
    >>> study.treatment is None, study.history_model.name
    (True, 'best')
    """
    validate_count("runs", runs, 2)
    preset, formulas = resolve_model(model), formulas or {}
    experiment, resolved = resolve_treatment(
        experiment, [treatment] if isinstance(treatment, str) else treatment, reference
    )
    history_model = build_history_model(preset, formulas, resolved)
    if resolved or formulas:
        experiment = _rename_shadowing_columns(experiment, build_history_model(preset, {}, None), formulas)
    for name in history_model.columns:
        get_column(experiment, name)
    treatment_model = build_treatment_model(resolved, formulas) if resolved else None
    scored_model = build_history_model(preset, formulas, None)
    return Study(
        experiment, resolved, history_model, treatment_model, scored_model, nuts_limit, runs, seed, call
    )


def fit_model(study: Study, model: Model) -> Fit:
    """Fit ``model`` by NUTS if there is no ``study.nuts_limit``, or if it is the main model and within that limit."""
    is_main = model is (study.treatment_model or study.history_model)
    is_sampled = study.nuts_limit is None or (is_main and len(study.experiment.table) <= study.nuts_limit)
    settings = {"draws": DRAW_COUNT, "seed": study.seed, "approximate": not is_sampled}
    return study.call(fit, study.experiment, model=model, **settings)


def format_scope(study: Study, condition: str) -> str:
    """Return the words that restrict a statement to ``condition``, or nothing if there is no treatment."""
    return f" under {quote_label(condition)}" if study.treatment else ""


def require_fit(fitted: Fit | None) -> Fit:
    """Return ``fitted``, or raise ``MissingFitError`` if it is None."""
    if fitted is None:
        raise MissingFitError
    return fitted


def _rename_shadowing_columns(
    experiment: Experiment, preset: Model, formulas: Mapping[str, Any]
) -> Experiment:
    """Rename columns that share a name with a regressor of ``preset``, which ``cd.fit`` refuses in an edited model.

    A name in the user's own ``formulas`` is ambiguous, and is left for ``cd.fit`` to refuse.
    """
    ambiguous = {regressor.name for regressor in build_history_model(Model(), formulas, None).used}
    names = [regressor.name for regressor in preset.used if regressor.name in experiment.table]
    renamed = {name: f"{name}_in_file" for name in names if name not in ambiguous}
    if not renamed:
        return experiment
    notes = [
        f"The column {quote_label(old)} has a regressor's name, and is now {quote_label(new)}."
        for old, new in renamed.items()
    ]
    return replace(
        experiment, table=experiment.table.rename(columns=renamed), notes=(*experiment.notes, *notes)
    )
