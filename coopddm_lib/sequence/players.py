"""Recurrent networks as the players of a multiplayer experiment.

A network's state is a regressor's memory and its output is that regressor's value. So a trained network becomes
an ordinary ``Fit``, which predicts and plays through the same code as any other model.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..experiment import Experiment
from ..features import Now, Outcome, Regressor, Scales
from ..inference.baselines import logistic
from ..models.fit import Fit
from ..models.presets import assumed
from ..models.specification import PARAMETERS, Model
from .conversion import encode_sequences
from .likelihood import ddm_loss, encode_ddm_targets
from .network import Network
from .training import Recipe, train

LAPSE_RATE = 0.01  # Without lapses, one response quicker than the network's t0 would make the loss infinite.


@dataclass(frozen=True)
class RecurrentPlayers:
    """Trained networks as players. The outputs of several members are averaged.

    Attributes
    ----------
    network : Network
        A network or a population.
    intercept_fit : Fit
        The intercept-only model that the outputs add to.
    reads_times : bool
        Whether response times are inputs.
    input_mean : NDArray
        Means that standardize the inputs.
    input_sd : NDArray
        Standard deviations that standardize the inputs.
    decision_count : int
        The number of training decisions.
    """

    network: Network
    intercept_fit: Fit
    reads_times: bool
    input_mean: NDArray
    input_sd: NDArray
    decision_count: int

    def as_fit(self) -> Fit:
        """A fit for ``predict`` and ``simulate``. Unless trained on times, use its choices alone."""
        coefficients = self.intercept_fit.summary()["mean"].to_dict()
        if self.network.shape["outputs"] == 2:
            # The difference of a softmax's inputs is its log odds, as v·a is from a midway start.
            readout_weights, coefficients["v: intercept"] = {"v": np.array([-1.0, 1.0])}, 0.0
        else:
            readout_weights = dict(zip(PARAMETERS, np.eye(4), strict=True))
        model = replace(
            self.intercept_fit.model,
            regressors=self._build_regressors(readout_weights),
            name="network",
            **{name: f"network_{name}" for name in readout_weights},  # type: ignore[arg-type]
        )
        coefficients |= {f"{name}: network_{name}": 1.0 for name in readout_weights}
        fit = assumed(model, coefficients, lapse=self.intercept_fit.draws["lapse"].mean())
        return replace(
            self.intercept_fit, model=model, idata=fit.idata, notes=(), n_decisions=self.decision_count
        )

    def _build_regressors(self, readout_weights: Mapping[str, NDArray]) -> list[Regressor]:
        """A weighted sum of the outputs for each parameter. The memory holds the outputs, then the state."""
        size = self.network.shape
        outputs, shape = size["outputs"], (len(self.network), size["layers"], 2, size["units"])
        cache: list[tuple[Outcome, NDArray, NDArray]] = []

        def update_memory(memory: NDArray, last: Outcome) -> NDArray:
            # Every regressor requests the same update, so the most recent result is cached.
            for outcome, cached_input, updated_memory in cache[:]:
                if outcome is last and np.array_equal(cached_input, memory):
                    return updated_memory
            updated_memory = self._advance_state(memory[outputs:].reshape(*shape, memory.shape[1]), last)
            cache[:] = [(last, memory, updated_memory)]
            return updated_memory

        def build_readout(weights: NDArray) -> Callable[[NDArray, Now], NDArray]:
            return lambda memory, _: weights @ memory[:outputs]

        start = (0.0,) * (outputs + prod(shape))
        return [
            Regressor(f"network_{name}", update_memory, start, build_readout(weights))
            for name, weights in readout_weights.items()
        ]

    def _advance_state(self, state: NDArray, last: Outcome) -> NDArray:
        """The mean outputs and the new state as rows, from a state of (members, layers, 2, units, players)."""
        inputs = (_encode_outcome(last, self.reads_times) - self.input_mean) / self.input_sd
        outputs, new_state = self.network.step(inputs, state.swapaxes(-1, -2))
        rows = new_state.swapaxes(-1, -2).reshape(prod(state.shape[:-1]), len(inputs))
        return np.vstack([outputs.mean(axis=0).T, rows])


def train_players(
    experiment: Experiment,
    recipe: Recipe,
    *,
    reads_times: bool = False,
    members: int = 1,
    seed: int = 0,
) -> RecurrentPlayers:
    """Train networks on the decisions that ``fit`` uses, with one sequence per player and supergame.

    The inputs of each round are the player's choice and the share of co-players who cooperated.

    Parameters
    ----------
    experiment : Experiment
        The training data.
    recipe : Recipe
        With ``ddm_loss`` the network outputs a DDM for the next choice and its time. With ``cross_entropy`` or
        ``squared_error`` it predicts the choice alone.
    reads_times : bool
        Whether the log response time is an input too.
    members : int
        Number of networks.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    RecurrentPlayers
        The networks; ``as_fit()`` converts them for prediction and simulation.

    Raises
    ------
    ValueError
        If no timed decision follows a known round.
    """
    observed, next_row_indices = _build_sequences(experiment, reads_times)
    input_mean, input_sd = np.nanmean(observed, axis=(0, 1)), np.nanstd(observed, axis=(0, 1))
    input_sd = np.where(input_sd > 1e-9, input_sd, 1.0)
    scored = (next_row_indices >= 0) & experiment.complete.to_numpy()[next_row_indices]
    if recipe.loss is ddm_loss:
        from ..inference.fitting import fit

        if not experiment.timed:
            raise ValueError(f"ddm_loss needs response times, and {experiment.name} has none")
        if len(limits := np.unique(experiment.time_limits).tolist()) > 1:
            raise ValueError(
                f"ddm_loss needs one time limit for all rows, and {experiment.name} has {limits}"
            )
        intercept_fit = fit(experiment, Model(), lapse=LAPSE_RATE, approximate=True)
        outputs, signed = 4, np.where(scored, experiment.signed_rt[next_row_indices], 1.0)
        intercepts = intercept_fit.summary()["mean"].to_numpy()
        targets = encode_ddm_targets(
            signed,
            intercepts,
            LAPSE_RATE,
            intercept_fit.scales.window,
            None if np.isinf(limits[0]) else limits[0],
            intercept_fit.scales.lapse_tail,
        )
    else:
        intercept_fit = logistic(experiment, "1")
        outputs, targets = 2, experiment.own_choices.fillna(-1).to_numpy(int)[next_row_indices]
        scored &= targets >= 0
    inputs = np.nan_to_num((observed - input_mean) / input_sd)
    network = train(inputs, targets, recipe, outputs=outputs, mask=scored, members=members, seed=seed)
    return RecurrentPlayers(network, intercept_fit, reads_times, input_mean, input_sd, int(scored.sum()))


def _encode_outcome(last: Outcome, reads_times: bool) -> NDArray:
    """Encode ``last`` as inputs. Without ``reads_times`` log RT is 0, which keeps the initial weights the same."""
    return np.column_stack(
        [last.choice, last.share, np.log(last.rt) if reads_times else np.zeros(len(last.rt))]
    )


def _build_sequences(experiment: Experiment, reads_times: bool) -> tuple[NDArray, NDArray]:
    """Return the known rounds as (sequences, steps, inputs), and the table's row that follows each step.

    As in ``features.compute``, the state skips an unknown round and restarts in each supergame. The arrays are padded
    with NaN and -1.
    """
    scales, table = Scales.from_experiment(experiment, impute_median=True), experiment.table
    table = table.assign(
        code=encode_sequences(experiment), rt=scales.impute_rt(experiment.positive_rt, experiment.time_limits)
    )
    known = table.dropna(subset=["choice", "n_cooperating"]).sort_values(["code", "round"])
    if not experiment.complete.any():
        raise ValueError(f"{experiment.name} has no timed decision that follows a known round, to train on.")
    moves = known[["choice", "rt", "n_cooperating", "n_coplayers"]].to_numpy(float).T
    outcome = Outcome(*moves, experiment.get_game(known.index.to_numpy()), scales)  # type: ignore[call-arg]
    values = _encode_outcome(outcome, reads_times)
    indices = pd.factorize(known["code"])[0], known.groupby("code").cumcount().to_numpy()
    shape = indices[0].max() + 1, indices[1].max() + 1
    observed, next_row_indices = np.full((*shape, values.shape[1]), np.nan), np.full(shape, -1)
    observed[indices] = values
    rows = pd.MultiIndex.from_frame(table[["code", "round"]])
    next_row_indices[indices] = rows.get_indexer(
        pd.MultiIndex.from_arrays([known["code"], known["round"] + 1])
    )
    return observed, next_row_indices
