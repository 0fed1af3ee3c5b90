"""Input features of the predictors. Index t of each array uses steps 0 to t alone, to predict step t + 1."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter

from ..datasets.ipd import COVARIATES
from .trajectories import Trajectories

type Inputs = Callable[[Trajectories], NDArray]

DECK_SIZE = 60  # In payoff scheme 3. The other schemes' decks never run out.


def _concatenate_features(data: Trajectories, *columns: ArrayLike) -> NDArray:
    """Join arrays that broadcast to (rows, steps, ...) along a feature axis, and drop the last step."""
    arrays = [np.atleast_3d(np.asarray(column, dtype=np.float32)) for column in columns]
    arrays = [np.broadcast_to(array, (*data.choice.shape, array.shape[2])) for array in arrays]
    return np.concatenate(arrays, axis=2)[:, :-1]


def _stack_features(*columns: NDArray) -> NDArray:
    """Arrays that broadcast to one shape, side by side on a new last axis."""
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)


def _get_metadata(data: Trajectories, *names: str) -> NDArray:
    return data.about[list(names)].to_numpy(dtype=float)[:, None]


def _get_step_indices(data: Trajectories) -> NDArray:
    return np.arange(data.choice.shape[1])[None]


def stack_lags(values: NDArray, lags: int) -> NDArray:
    """Concatenate each step's features with those of earlier steps, zero-padded before the start.

    Parameters
    ----------
    values : NDArray
        Features of shape (rows, steps, ...).
    lags : int
        Number of steps to include, counting the current one.

    Returns
    -------
    NDArray
        An array of shape (rows, steps, lags × features).
    """
    padded = np.pad(np.atleast_3d(values), [(0, 0), (lags - 1, 0), (0, 0)])
    return np.concatenate([padded[:, lags - 1 - k : padded.shape[1] - k] for k in range(lags)], axis=2)


def choices(data: Trajectories) -> NDArray:
    """Encode the paper's inputs: the player's one-hot choice and, in the dilemma, the co-player's.

    Parameters
    ----------
    data : Trajectories
        The observed trajectories.

    Returns
    -------
    NDArray
        An array of shape (rows, steps - 1, 4).
    """
    if data.task == "igt":
        return _concatenate_features(data, data.one_hot())
    return _concatenate_features(data, data.one_hot(), 1 - data.feedback["other"], data.feedback["other"])


def build_regressors(data: Trajectories) -> NDArray:
    """Build the logistic regressors: Nay & Vorobeychik's in the dilemma, recent cards in the Iowa task.

    Parameters
    ----------
    data : Trajectories
        The observed trajectories.

    Returns
    -------
    NDArray
        An array of shape (rows, steps - 1, features).
    """
    if data.task == "igt":
        chosen, lost = data.one_hot(), data.feedback["loss"][..., None] < 0
        return _concatenate_features(
            data,
            stack_lags(chosen, 5),
            chosen * lost,
            _compute_running_mean(chosen),
            _get_step_indices(data) / 100,
        )
    other = data.feedback["other"]
    products = (
        _get_metadata(data, "delta") * _get_metadata(data, "r1", "r2", "infin"),
        _get_metadata(data, "error") * other[..., None],
    )
    return _concatenate_features(
        data, _get_metadata(data, *COVARIATES), _get_step_indices(data), data.choice, other, *products
    )


def encode_context(data: Trajectories) -> NDArray:
    """Encode the choices together with the rules of the game, or with the wins and losses.

    Parameters
    ----------
    data : Trajectories
        The observed trajectories.

    Returns
    -------
    NDArray
        An array of shape (rows, steps - 1, features).
    """
    if data.task == "igt":
        win, loss, chosen = data.feedback["win"], data.feedback["loss"], data.one_hot()
        outcome = _stack_features(loss < 0, np.log1p(-loss / 50) / 2, win + loss < 0, win / 50 - 1.5)
        scheme = _get_metadata(data, "scheme") == [1, 2, 3]
        return _concatenate_features(
            data,
            2 * chosen,
            outcome,
            chosen * _compute_utility(data),
            scheme,
            _find_exhausted_decks(data),
            _get_step_indices(data) / 50,
        )
    own, other = 2 * data.choice - 1, 2 * data.feedback["other"] - 1
    rules = _get_metadata(data, "r1", "r2", "risk", "error", "delta", "infin")
    # Fixed constants scale each column to about unit variance. They are not estimated, so no test data leak.
    rules = (rules - [0.3, 0.7, 0.5, 0, 1, 0.5]) / [0.15, 0.1, 0.5, 0.1, 0.1, 0.5]
    action_noise = data.feedback["played"] - data.choice
    return _concatenate_features(
        data, own, other, own * other, action_noise, rules, _get_step_indices(data) / 4 - 1
    )


def _compute_running_mean(values: NDArray) -> NDArray:
    return values.cumsum(axis=1) / np.ones_like(values).cumsum(axis=1)


def _compute_exponential_mean(values: NDArray, rate: float) -> NDArray:
    """Return the exponentially weighted mean of ``values`` over steps, with smoothing factor ``rate``."""
    return lfilter([rate], [1, rate - 1], values, axis=1)


def _count_steps_since(events: NDArray) -> NDArray:
    """Count the steps since the last nonzero entry of ``events``, or since before the first step."""
    step = np.ones(events.shape, dtype=int).cumsum(axis=1)
    return step - np.maximum.accumulate(step * (events > 0), axis=1)


def _compute_utility(data: Trajectories) -> NDArray:
    """The net gain with diminishing sensitivity, as in prospect theory."""
    gain = (data.feedback["win"] + data.feedback["loss"])[..., None] / 100
    return np.sign(gain) * np.abs(gain) ** 0.5


def _find_exhausted_decks(data: Trajectories) -> NDArray:
    return (data.one_hot().cumsum(axis=1) >= DECK_SIZE) & (_get_metadata(data, "scheme") == 3)


def _apply_delta_rule(chosen: NDArray, outcome: NDArray, rate: float) -> NDArray:
    """Each deck's learnt value, which moves towards the outcome only when that deck is chosen."""
    values, value = np.empty(chosen.shape), np.zeros(chosen[:, 0].shape)
    for t in range(chosen.shape[1]):
        value = values[:, t] = value + rate * chosen[:, t] * (outcome[:, t] - value)
    return values


def _compute_conditional_frequencies(state: NDArray, outcome: NDArray, rate: float) -> NDArray:
    """Return the frequency of each ``outcome`` after the current ``state`` (an integer code), decayed at ``rate``."""
    rows = np.arange(len(outcome))
    counts = np.zeros((len(outcome), state.max() + 1, outcome.shape[2]))
    frequencies = np.full(outcome.shape, 1 / outcome.shape[2])
    for t in range(1, outcome.shape[1]):
        previous_state = state[:, t - 1]
        counts[rows, previous_state] = (1 - rate) * counts[rows, previous_state] + outcome[:, t]
        smoothed_counts = counts[rows, state[:, t]] + 0.25
        frequencies[:, t] = smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True)
    return frequencies


def summarize_history(data: Trajectories) -> NDArray:
    """Compute summary statistics of the history, like those of cognitive models.

    The dilemma has one candidate, cooperating. The Iowa task has four, with the same features for each deck,
    so that what is learnt about one deck carries over to the others.

    Parameters
    ----------
    data : Trajectories
        The observed trajectories.

    Returns
    -------
    NDArray
        An array of shape (rows, steps - 1, candidates, features).
    """
    return _summarize_igt_history(data) if data.task == "igt" else _summarize_ipd_history(data)[:, :, None]


def _summarize_ipd_history(data: Trajectories) -> NDArray:
    moves = _stack_features(data.choice, data.feedback["other"])
    cooperation_difference = (moves[..., 0] - moves[..., 1]).cumsum(axis=1)
    frequency = _compute_conditional_frequencies(
        2 * data.choice + (data.feedback["other"] >= 0.5), data.one_hot(), 0
    )[..., 1]
    history = (
        stack_lags(2 * moves - 1, 3),
        moves[:, :1],
        _compute_running_mean(moves),
        _compute_exponential_mean(moves, 0.4),
        cooperation_difference,
        frequency,
    )
    action_noise = data.feedback["played"] - data.choice
    return _concatenate_features(
        data,
        *history,
        _count_steps_since(moves),
        _count_steps_since(1 - moves),
        action_noise,
        _get_metadata(data, *COVARIATES),
        _get_step_indices(data),
    )


def _summarize_igt_history(data: Trajectories) -> NDArray:
    chosen, utility, lost = data.one_hot(), _compute_utility(data), data.feedback["loss"][..., None] < 0
    previous = stack_lags(chosen, 2)[..., 4:]
    stayed, steps_since_chosen = (chosen * previous).sum(axis=2, keepdims=True), _count_steps_since(chosen)

    # Rank 0 is the deck just chosen and rank 3 the least recently chosen. People who take the decks
    # in turn keep choosing rank 3.
    rank = steps_since_chosen.argsort(axis=2, kind="stable").argsort(axis=2)
    chosen_rank = np.eye(4)[(np.roll(rank, 1, axis=1) * chosen).sum(axis=2).astype(int)]
    chosen_rank[:, 0] = 0
    rank_frequencies = (
        _compute_exponential_mean(chosen_rank, 0.05),
        _compute_exponential_mean(chosen_rank, 0.25),
        _compute_conditional_frequencies(chosen_rank.argmax(axis=2), chosen_rank, 0.1),
    )
    position = [
        np.arange(4),
        (np.arange(4) - data.choice[..., None]) % 4,
        rank,
        steps_since_chosen,
        _count_steps_since(1 - stayed),
    ]
    position += [np.take_along_axis(frequency, rank, axis=2) for frequency in rank_frequencies]

    net_loss, switch_or_stay = (utility < 0)[..., 0].astype(int), np.concatenate([1 - stayed, stayed], axis=2)
    frequencies = [_compute_exponential_mean(chosen, rate) for rate in (0.03, 0.1, 0.3)] + [
        _compute_exponential_mean(stayed, rate) for rate in (0.05, 0.3)
    ]
    frequencies += [
        _compute_conditional_frequencies(last, chosen, 0.1)
        for last in (data.choice, 4 * previous.argmax(axis=2) + data.choice)
    ]
    frequencies += [_compute_conditional_frequencies(net_loss, switch_or_stay, 0.05)[..., 1:]]

    value, loss_avoidance = (
        _apply_delta_rule(chosen, utility, 0.3),
        _apply_delta_rule(chosen, 1 - 2.0 * lost, 0.3),
    )
    learning = [utility, lost, _apply_delta_rule(chosen, utility, 1), _apply_delta_rule(chosen, utility, 0.1)]
    learning += [estimate - estimate.mean(axis=2, keepdims=True) for estimate in (value, loss_avoidance)]

    task = [
        chosen.cumsum(axis=1),
        _find_exhausted_decks(data),
        _get_metadata(data, "scheme"),
        _get_step_indices(data)[..., None],
    ]
    return _stack_features(*position, *frequencies, *learning, *task)[:, :-1]
