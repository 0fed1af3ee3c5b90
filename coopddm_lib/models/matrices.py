"""The design matrix of a model: from an experiment's regressors and columns to a row per term."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import suggest_name
from ..ddm.simd import kernel
from ..experiment import Experiment
from ..features import BUILT_IN, Scales, compute
from .specification import Model
from .terms import format_level


def get_column(experiment: Experiment, name: str) -> pd.Series:
    """Return the column ``name`` of the experiment's table, or raise ``ValueError``."""
    if name not in experiment.table:
        raise ValueError(
            f"The model names {name!r}, which is neither a regressor nor a column of {experiment.name}."
            + suggest_name(name, [*BUILT_IN, *map(str, experiment.table)])
        )
    return experiment.table[name]


def encode_variable(model: Model, name: str, values: pd.Series | NDArray) -> NDArray:
    """Return ``values`` as floats, or as indices into ``model.levels[name]``. A missing value is NaN."""
    if name not in model.levels:
        try:
            return (
                values.to_numpy(float, na_value=np.nan)
                if isinstance(values, pd.Series)
                else values.astype(float)
            )
        except TypeError, ValueError:
            raise ValueError(f"The model takes {name!r} as a number, and the column holds text.") from None
    codes, distinct = pd.factorize(values)
    levels, labels = model.levels[name], [format_level(value) for value in distinct]
    if unknown := [label for label in labels if label not in levels]:
        raise ValueError(
            f"The column {name!r} has the level {unknown[0]!r}, and the model knows only "
            f"{', '.join(map(repr, levels))}.{suggest_name(unknown[0], levels)}"
        )
    return np.array([*map(levels.index, labels), np.nan])[codes]


def compute_variables(model: Model, experiment: Experiment, scales: Scales) -> dict[str, NDArray]:
    """Return each regressor and column that ``model`` names, encoded, for every row of the experiment."""
    values = {name: get_column(experiment, name) for name in model.columns}
    if model.used:
        values |= dict(compute(experiment, model.used, scales).items())
    return {name: encode_variable(model, name, column) for name, column in values.items()}


class Factors(NamedTuple):
    """The factors of ``model.all_terms`` as arrays. Those of term ``t`` are from ``starts[t]`` to ``starts[t + 1]``.

    A factor is the row ``variables`` of ``list_variables``. If it is categorical, that row indexes ``weights`` from
    ``offsets`` on, and otherwise its offset is -1.
    """

    starts: NDArray
    variables: NDArray
    offsets: NDArray
    weights: NDArray


def list_variables(model: Model) -> list[str]:
    """Return the names of the regressors of ``model``, then those of its columns."""
    return [*(regressor.name for regressor in model.used), *model.columns]


def encode_factors(model: Model) -> Factors:
    """Return the terms of ``model`` in the form that ``multiply_factors`` takes."""
    names = list_variables(model)
    contrasts = [contrast for term in model.all_terms for contrast in term.contrasts]
    sizes = np.array([len(contrast.weights) for contrast in contrasts], int)
    return Factors(
        np.cumsum([0, *(len(term.contrasts) for term in model.all_terms)]),
        np.array([names.index(contrast.variable) for contrast in contrasts], int),
        np.where(sizes, sizes.cumsum() - sizes, -1),
        np.array([weight for contrast in contrasts for weight in contrast.weights], float),
    )


@kernel
def multiply_factors(factors: Factors, variables: NDArray, start: int, stop: int) -> NDArray:
    """Return the design matrix as (terms, rows), for the columns from ``start`` to ``stop`` of ``variables``."""
    matrix = np.ones((len(factors.starts) - 1, stop - start))
    for term in range(len(matrix)):
        for factor in range(factors.starts[term], factors.starts[term + 1]):
            row, values = matrix[term], variables[factors.variables[factor]][start:stop]
            offset = factors.offsets[factor]
            if offset < 0:
                for i in range(len(row)):
                    row[i] *= values[i]
            else:
                for i in range(len(row)):
                    weight = np.nan if np.isnan(values[i]) else factors.weights[offset + int(values[i])]
                    row[i] *= weight
    return matrix


def build_matrix(model: Model, variables: Mapping[str, NDArray], row_count: int) -> NDArray:
    """Return the values of ``model.all_terms`` as (terms, ``row_count``), from encoded ``variables``."""
    names = list_variables(model)
    stacked = np.array([variables[name] for name in names], float).reshape(len(names), row_count)
    return multiply_factors(encode_factors(model), stacked, 0, row_count)


def find_modelled_rows(model: Model, experiment: Experiment) -> NDArray:
    """Return a mask of the rows to which the formulas apply. The others follow a fit's ``first_round``."""
    if model.used or model.complete_cases:
        return experiment.follows & (model.predicts_openings | ~experiment.openings)
    rounds = experiment.table["round"].to_numpy()
    return experiment.follows | (rounds > rounds.min()) | (rounds.max() == 1)
