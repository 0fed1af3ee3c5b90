"""Reduce an experiment to the sufficient statistics of the cross-study model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from ..design import Design
from ..experiment import Experiment
from ..features import History, Now, Rules, compute
from ..models.cross_study import MODEL, SCALES
from ..models.matrices import build_matrix

# A player's decisions are not independent, so a larger treatment is weighted down to this many.
MAX_EFFECTIVE_DECISIONS = 3000


class Likelihood:
    """The weighted binomial likelihood of the model's coefficients, for a table from ``count_choices``."""

    def __init__(self, counts: pd.DataFrame) -> None:
        variables = {str(name): column.to_numpy(float) for name, column in counts.items()}
        weight = min(1, MAX_EFFECTIVE_DECISIONS / variables["decisions"].sum())
        self.matrix = build_matrix(MODEL, variables, len(counts))
        self.decisions, self.cooperated = weight * variables["decisions"], weight * variables["cooperated"]

    def approximate(self, coefficients: NDArray) -> tuple[NDArray, NDArray]:
        """Return the precision and the precision-weighted mean of the normal approximation at ``coefficients``."""
        probabilities = expit(coefficients @ self.matrix)
        scaled = self.matrix * np.sqrt(self.decisions * probabilities * (1 - probabilities))
        precision = scaled @ scaled.T
        gradient = self.matrix @ (self.cooperated - self.decisions * probabilities)
        return precision, gradient + precision @ coefficients


def count_choices(experiment: Experiment, design: Design | None = None) -> pd.DataFrame:
    """Return ``decisions`` and ``cooperated`` for each distinct ``group_round`` and value of the regressors.

    ``design`` supplies the horizon and the noise, which are otherwise inferred from the table. A decision counts if
    it opens the game or follows a round whose choices are known, unless it timed out.
    """
    source, indices = experiment.get_source()
    table = source.table
    group_rounds, degrees = (table[name].to_numpy(float) for name in ("group_round", "n_coplayers"))
    rules = Rules.from_experiment(source)
    if design is not None:
        planned = Rules.from_design(design)
        stated = Rules(*(float(np.nanmean(value)) for value in vars(planned).values()))
        rounds_left = np.maximum(np.max(planned.rounds_left) - group_rounds + 1, 1)
        rules = replace(stated, rounds_left=rounds_left)
    values = compute(source, MODEL.used, SCALES, rules=rules).to_numpy(copy=True)
    first_rounds = table.groupby(["session", "player"], observed=True)["round"].transform("min")
    if len(rows := np.flatnonzero((table["round"] == first_rounds) & (group_rounds == 1))):
        game, experience = source.get_game(rows), source.experience + 1
        now = Now(
            1, group_rounds[rows], experience, degrees[rows], game, SCALES, rules=rules.select_rows(rows)
        )
        values[rows] = History(MODEL.used, len(rows)).read(now, slice(None)).T
    frame = pd.DataFrame(values.round(9), columns=[regressor.name for regressor in MODEL.used])
    choices = source.own_choices.where(degrees > 0)
    frame = frame.assign(group_round=table["group_round"], choice=choices)
    grouped = frame.iloc[indices].dropna().groupby(list(frame.columns.drop("choice")), as_index=False)
    return grouped["choice"].agg(decisions="size", cooperated="sum")
