"""Train one network or a population, on any targets and loss function."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from .._parallel import run_tasks
from .._validation import validate_count, validate_nonnegative
from ..ddm.alignment import allocate_aligned
from ..ddm.simd import kernel
from .lstm_kernels import allocate_tape, run_backward, run_forward
from .network import Network, pack_weights, unpack_weights

# JAX's asynchronous CPU dispatch has a single queue, which would serialize the training threads.
jax.config.update("jax_cpu_enable_async_dispatch", False)

# XLA would split a loss's small operations over the cores, which costs more than it saves.
_COMPILER_OPTIONS: dict[str, Any] = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}

type Loss = Callable[[Array, Array], Array]
type TrainingData = tuple[NDArray, NDArray, NDArray]


def squared_error(outputs: Array, choice: Array) -> Array:
    """Compute the squared error of the softmax against the one-hot choice.

    Parameters
    ----------
    outputs : Array
        The logits of one step.
    choice : Array
        Index of the chosen option.

    Returns
    -------
    Array
        The mean over the options.
    """
    return jnp.mean(
        (jax.nn.softmax(outputs) - jax.nn.one_hot(choice, len(outputs), dtype=outputs.dtype)) ** 2
    )


def cross_entropy(outputs: Array, choice: Array) -> Array:
    """Compute the log loss of the softmax.

    Parameters
    ----------
    outputs : Array
        The logits of one step.
    choice : Array
        Index of the chosen option.

    Returns
    -------
    Array
        The scalar loss, in nats.
    """
    return -jnp.sum(jax.nn.log_softmax(outputs) * jax.nn.one_hot(choice, len(outputs), dtype=outputs.dtype))


@dataclass(frozen=True)
class Recipe:
    """A network's architecture and the hyperparameters of Adam.

    Attributes
    ----------
    layers : int
        Number of LSTM layers.
    units : int
        Hidden units per layer.
    epochs : int
        Number of passes through the training data.
    batch : int
        Sequences per minibatch.
    learning_rate : float
        Initial learning rate.
    l2 : float
        Coefficient of the L2 penalty.
    anneal : bool
        Whether the learning rate decays to 0 on a cosine schedule.
    loss : Loss
        A JAX function ``loss(outputs, target)`` of one step of one sequence, which returns a scalar.
    """

    layers: int = 2
    units: int = 5
    epochs: int = 200
    batch: int = 100
    learning_rate: float = 1e-3
    l2: float = 1e-5
    anneal: bool = False
    loss: Loss = cross_entropy

    def __post_init__(self) -> None:
        for name in ("layers", "units", "epochs", "batch"):
            validate_count(name, getattr(self, name), 1)
        validate_nonnegative("l2", self.l2)
        if not 0 < self.learning_rate < np.inf:
            raise ValueError(f"learning_rate must be positive and finite, not {self.learning_rate!r}")


def train(
    inputs: ArrayLike,
    targets: ArrayLike,
    recipe: Recipe,
    *,
    outputs: int,
    mask: ArrayLike | None = None,
    members: int | Sequence[ArrayLike] = 1,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Network:
    """Train networks that read ``inputs[:, :t + 1]`` and are scored on ``targets[:, t]``.

    Members have different initial weights and minibatches. Divergence raises ``FloatingPointError``.

    Parameters
    ----------
    inputs : ArrayLike
        An array of shape (sequences, steps, features).
    targets : ArrayLike
        An array of shape (sequences, steps, ...).
    recipe : Recipe
        Architecture and training hyperparameters.
    outputs : int
        Number of outputs per step.
    mask : ArrayLike | None
        Steps where it is false are read but not scored, and their targets may be NaN.
    members : int | Sequence[ArrayLike]
        Number of networks to train on all rows or, for each network, the indices or the mask of its rows.
    seed : int
        Seed of the random number generator.
    workers : int | None
        Number of local workers, as in ``run_tasks``.
    scheduler : str | None
        Address of a Dask scheduler. None uses this machine's cores.

    Returns
    -------
    Network
        The trained population, in the order of ``members``.

    Raises
    ------
    ValueError
        If shapes disagree, inputs or scored targets are not finite, or a member has no scored step.
    """
    validate_count("outputs", outputs, 1)
    data = _validate_data(inputs, targets, mask)
    if recipe.loss in (squared_error, cross_entropy):
        scored = data[1][data[2]]
        if scored.ndim != 1 or not np.isin(scored, range(outputs)).all():
            raise ValueError(
                f"With {outputs} outputs, each target must be one number from 0 to {outputs - 1}."
            )
    all_rows = np.arange(len(data[0]))
    if isinstance(members, Sequence | np.ndarray):
        subsets = [all_rows[np.asarray(rows)] if np.size(rows) else all_rows[:0] for rows in members]
    else:
        validate_count("members", members, 1)
        subsets = [all_rows] * members
    if not subsets or not all(data[2][rows].any() for rows in subsets):
        raise ValueError(
            "members must not be empty, and each member needs at least one step where mask is true."
        )
    # The smallest size that leaves each member its number of minibatches. One size for all compiles the loss once.
    batch = max(ceil(len(rows) / ceil(len(rows) / recipe.batch)) for rows in subsets)
    train_member = partial(
        _train_member, data=data, recipe=replace(recipe, batch=batch), outputs=outputs, seed=seed
    )
    tasks = list(enumerate(subsets))
    return Network.join(
        list(run_tasks(train_member, tasks, label="Training", workers=workers, scheduler=scheduler))
    )


def _validate_data(inputs: ArrayLike, targets: ArrayLike, mask: ArrayLike | None) -> TrainingData:
    inputs, targets = np.asarray(inputs, dtype=np.float32), np.asarray(targets)
    if inputs.ndim != 3 or not inputs.size:
        raise ValueError(f"inputs must have the shape (sequences, steps, features), not {inputs.shape}")
    mask = np.ones(inputs.shape[:2], dtype=bool) if mask is None else np.asarray(mask, dtype=bool)
    if targets.shape[:2] != inputs.shape[:2] or mask.shape != inputs.shape[:2]:
        raise ValueError(
            f"inputs has (sequences, steps) = {inputs.shape[:2]}, "
            f"but targets has the shape {targets.shape} and mask {mask.shape}"
        )
    if not np.isfinite(inputs).all():
        raise ValueError(
            "inputs holds NaN or infinity. A network reads every step, masked or not: fill them in."
        )
    if not np.isfinite(targets[mask]).all():
        raise ValueError("targets holds NaN or infinity at steps that are scored. Leave them out with mask.")
    return inputs, targets.astype(jax.dtypes.canonicalize_dtype(targets.dtype)), mask


def _initialize_network(inputs: NDArray, outputs: int, recipe: Recipe, rng: np.random.Generator) -> Network:
    """Random weights, drawn again if the ReLU would let next to nothing through.

    With five units that happens about once in 20 draws. Such a network gets no gradient, the L2 penalty
    erases its weights, and it predicts the base rate. Networks of 16 or more units skip the check.
    """
    sample = inputs[np.linspace(0, len(inputs) - 1, 16).astype(int)]
    for _ in range(100):  # A single unit may never meet the condition.
        network = Network.random(inputs.shape[2], outputs, recipe.layers, recipe.units, rng)
        if recipe.units >= 16 or (network.hidden(sample) > 0).any(axis=-1).mean() > 0.9:
            break
    return network


def _train_member(
    member: tuple[int, NDArray], *, data: TrainingData, recipe: Recipe, outputs: int, seed: int
) -> Network:
    """Train one network. ``member`` is its index in the population and the indices of its rows."""
    index, rows = member
    rng = np.random.default_rng([seed, index])
    network = _initialize_network(data[0][rows], outputs, recipe, rng)
    weights = pack_weights(network)[0]
    gradient, moments = allocate_aligned(*weights.shape), allocate_aligned(2, *weights.shape)
    tape = allocate_tape(recipe.batch, data[0].shape[1], recipe.layers, recipe.units, outputs)
    update_count = 0
    for epoch in range(recipe.epochs):
        decay_factor = (1 + np.cos(np.pi * epoch / recipe.epochs)) / 2 if recipe.anneal else 1
        learning_rate = float(decay_factor * recipe.learning_rate)
        for inputs, targets, step_weights in _build_minibatches(data, rng.permutation(rows), recipe.batch):
            run_forward(weights, inputs, tape, False)
            d_outputs = np.asarray(_differentiate_loss(tape.outputs, targets, step_weights, recipe.loss))
            run_backward(weights, inputs, tape, d_outputs, gradient)
            update_count += 1
            _apply_adam(weights, gradient, moments, update_count, learning_rate, float(recipe.l2))
    if not np.isfinite(weights).all():
        raise FloatingPointError(
            "Training produced weights that are not finite. Check that the loss and its gradient are finite "
            "for any outputs, or lower the learning rate."
        )
    return unpack_weights(weights[None], network.shape)


def _build_minibatches(data: TrainingData, rows: NDArray, batch: int) -> Iterator[TrainingData]:
    """Split ``rows`` into minibatches of inputs, targets and step weights, each (steps × ``batch``, ...)."""
    batch_count, step_count = -(-len(rows) // batch), data[0].shape[1]
    padded_rows = np.full(batch * batch_count, -1)
    padded_rows[: len(rows)] = rows
    # Assign rows round-robin, so that the padding (-1) is spread over all batches.
    batch_rows = padded_rows.reshape(batch, 1, batch_count).T
    indices = (batch_rows * step_count + np.arange(step_count)[:, None]).reshape(batch_count, -1)
    inputs, targets, scored = (array.reshape(-1, *array.shape[2:]).take(indices, axis=0) for array in data)
    scored &= indices >= 0
    scored_counts = np.count_nonzero(scored, axis=1, keepdims=True)
    return zip(inputs, targets, scored / np.maximum(scored_counts, 1).astype(np.float32), strict=True)


@partial(jax.jit, static_argnums=3, compiler_options=_COMPILER_OPTIONS)
def _differentiate_loss(outputs: Array, targets: Array, step_weights: Array, loss: Loss) -> Array:
    """Return the gradient of the weighted sum of ``loss`` with respect to ``outputs`` (outputs, steps × sequences)."""
    losses, pull_back = jax.vjp(lambda outputs: jax.vmap(loss, in_axes=(1, 0))(outputs, targets), outputs)
    if losses.ndim != 1:
        raise ValueError(
            f"The loss must return one number for a step, not an array of shape {losses.shape[1:]}"
        )
    # The gradient at an unscored step may be NaN, which a weight of zero would propagate.
    return jnp.where(step_weights > 0, pull_back(step_weights.astype(losses.dtype))[0], 0)


@kernel
def _apply_adam(
    weights: NDArray, gradient: NDArray, moments: NDArray, update_count: int, learning_rate: float, l2: float
) -> None:
    """Update ``weights`` and the two ``moments`` in place, as PyTorch's Adam does with ``weight_decay=l2``.

    The L2 penalty shrinks unused weights geometrically, so negligible values are set to zero before they, or their
    products, become slow subnormals.
    """
    step_size = learning_rate / (1 - 0.9 ** float(update_count))
    variance_correction = 1 / (1 - 0.999 ** float(update_count))
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            g = gradient[i, j] + l2 * weights[i, j]
            mean, variance = 0.9 * moments[0, i, j] + 0.1 * g, 0.999 * moments[1, i, j] + 0.001 * g * g
            weight = weights[i, j] - step_size * mean / (np.sqrt(variance * variance_correction) + 1e-8)
            moments[0, i, j] = 0 if abs(mean) < 1e-30 else mean
            moments[1, i, j] = 0 if variance < 1e-30 else variance
            weights[i, j] = 0 if abs(weight) < 1e-12 else weight
