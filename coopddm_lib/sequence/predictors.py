"""Networks as predictors of choices: the paper's, and an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from .._parallel import run_tasks
from .classical import Predictor, fit_boosted_trees
from .conversion import Choices, as_trajectories
from .inputs import Inputs, choices, encode_context
from .network import Network
from .training import Recipe, squared_error, train
from .trajectories import Trajectories, validate_task

EXPERIMENT_BATCH, MIN_UPDATES, MIN_EPOCHS = 20, 1500, 10


def paper_recipe(task: str) -> Recipe:
    """Return the hyperparameters of the paper's Sections 2.3 to 2.5.

    Parameters
    ----------
    task : str
        ``"ipd"`` or ``"igt"``.

    Returns
    -------
    Recipe
        The recipe, with the loss and the batch size of the authors' code.

    Raises
    ------
    ValueError
        If ``task`` is unknown.
    """
    validate_task(task)
    epochs, batch = (200, 100) if task == "ipd" else (400, 10)
    return Recipe(
        layers=2, units=5, epochs=epochs, batch=batch, learning_rate=1e-3, l2=1e-5, loss=squared_error
    )


def quick_recipe(task: str, epochs: int) -> Recipe:
    """Return a short training schedule for the paper's network.

    Parameters
    ----------
    task : str
        ``"ipd"`` or ``"igt"``.
    epochs : int
        Number of passes through the training data.

    Returns
    -------
    Recipe
        ``paper_recipe(task)`` with ten times the learning rate and cosine annealing.

    Raises
    ------
    ValueError
        If ``task`` is unknown.
    """
    return replace(paper_recipe(task), epochs=epochs, learning_rate=1e-2, anneal=True)


def _choose_recipe(data: Trajectories) -> Recipe:
    if data.mask is None:
        return paper_recipe(data.task)
    epochs = max(MIN_EPOCHS, ceil(MIN_UPDATES / ceil(len(data) / EXPERIMENT_BATCH)))
    # The paper's penalty overfits a few thousand decisions. This one is a standard normal prior's on a mean loss,
    # and beat 1e-5, 0.1/n and 0.3/n on validation splits of five experiments' training rows.
    l2 = 1 / max(1, int(data.scored.sum()))
    return replace(quick_recipe(data.task, epochs), batch=EXPERIMENT_BATCH, l2=l2)


@dataclass(frozen=True)
class Recurrent:
    """A network predictor. A population predicts the mean of its members' probabilities.

    Attributes
    ----------
    network : Network
        A network or a population.
    inputs : Inputs
        The function that encodes trajectories as network inputs.
    """

    network: Network
    inputs: Inputs = choices

    def predict(self, data: Choices) -> NDArray:
        """Predict each choice from the steps before it.

        Parameters
        ----------
        data : Trajectories | Experiment
            The observed trajectories.

        Returns
        -------
        NDArray
            Probabilities of shape (rows, steps - 1, options).
        """
        data = as_trajectories(data)
        return self.compute_probabilities(self.network(self.inputs(data)))

    @staticmethod
    def compute_probabilities(outputs: NDArray) -> NDArray:
        """Average the members' softmax.

        Parameters
        ----------
        outputs : NDArray
            Raw outputs of shape (members, ..., options).

        Returns
        -------
        NDArray
            Probabilities of shape (..., options).
        """
        return softmax(outputs.astype(float), axis=-1).mean(axis=0)

    def __getitem__(self, members: int | slice) -> Recurrent:
        return replace(self, network=self.network[members])


def lstm(
    data: Choices,
    recipe: Recipe | None = None,
    *,
    inputs: Inputs = choices,
    members: int | Sequence[ArrayLike] = 1,
    seed: int = 0,
    scheduler: str | None = None,
) -> Recurrent:
    """Train LSTMs to predict each next choice.

    Parameters
    ----------
    data : Trajectories | Experiment
        Training trajectories.
    recipe : Recipe | None
        Hyperparameters; None means ``paper_recipe(data.task)``. That would undertrain on an experiment's few rows,
        which get ``quick_recipe`` with batches of 20, at least 1,500 updates and ``l2`` = 1 / scored decisions.
    inputs : Inputs
        The function that encodes trajectories as network inputs.
    members : int | Sequence[ArrayLike]
        Number of networks to train on all rows or, for each network, the indices or the mask of its rows.
    seed : int
        Seed of the random number generator.
    scheduler : str | None
        Address of a Dask scheduler. None uses this machine's cores.

    Returns
    -------
    Recurrent
        The trained predictor.

    Raises
    ------
    ValueError
        As for ``train``.
    """
    data = as_trajectories(data)
    network = train(
        inputs(data),
        data.targets,
        recipe or _choose_recipe(data),
        outputs=len(data.options),
        mask=data.scored,
        members=members,
        seed=seed,
        scheduler=scheduler,
    )
    return Recurrent(network, inputs)


def sweep(
    data: Choices, recipes: Sequence[Recipe], *, seed: int = 0, scheduler: str | None = None
) -> list[Recurrent]:
    """Train one network per recipe, in parallel.

    Parameters
    ----------
    data : Trajectories | Experiment
        Training trajectories.
    recipes : Sequence[Recipe]
        The hyperparameters of each network.
    seed : int
        Seed of the random number generator.
    scheduler : str | None
        Address of a Dask scheduler. None uses this machine's cores.

    Returns
    -------
    list[Recurrent]
        The predictors, in the order of ``recipes``.
    """
    data = as_trajectories(data)
    return list(run_tasks(partial(lstm, data, seed=seed), recipes, label="Networks", scheduler=scheduler))


@dataclass(frozen=True)
class Ensemble:
    """The mean of its parts' probabilities."""

    parts: dict[str, Predictor]

    def predict(self, data: Choices) -> NDArray:
        return self.predict_with_parts(as_trajectories(data))["Ensemble"]

    def predict_with_parts(self, data: Trajectories) -> dict[str, NDArray]:
        """Return the predictions for ``data`` of each part by name, and their mean as ``"Ensemble"``."""
        predictions = {name: part.predict(data) for name, part in self.parts.items()}
        return predictions | {"Ensemble": np.mean(list(predictions.values()), axis=0)}


def strongest(data: Choices, *, epochs: int = 40, trees: int = 400, seed: int = 0) -> Ensemble:
    """Train three LSTMs on ``inputs.encode_context`` and boosted trees on ``inputs.summarize_history``.

    The inputs and settings were chosen, from under twenty tried for each task, by log loss on a validation
    quarter of the training rows: ``load(task).split(seed=0)[0].split(seed=1, share=0.25)``.

    Parameters
    ----------
    data : Trajectories | Experiment
        Training trajectories.
    epochs : int
        Number of passes through the training data.
    trees : int
        Number of boosting iterations.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    Ensemble
        The mean of the two predictors.
    """
    data = as_trajectories(data)
    recipe = Recipe(1, 32, epochs, _choose_recipe(data).batch, learning_rate=1e-2, l2=1e-4, anneal=True)
    networks = lstm(data, recipe, inputs=encode_context, members=3, seed=seed)
    return Ensemble(
        {"LSTMs with context": networks, "Boosted trees": fit_boosted_trees(data, trees=trees, seed=seed)}
    )
