"""The rules of a game to be simulated: its network, payoffs and length."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Literal, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ._validation import suggest_name, validate_count, validate_probability, validate_seconds
from .game import Game, build_game, list_distinct_games
from .networks import build_adjacency_matrix, find_new_coplayers, is_reshuffle_round
from .schedules import (
    ByRound,
    GameSetting,
    SecondsSetting,
    get_round_value,
    get_schedule,
    list_setting_columns,
    resolve_payoffs,
    resolve_seconds,
    validate_game,
    validate_schedule,
)

type Strategy = float | Callable[[Any], ArrayLike]

ID_COLUMNS = ("session", "player", "group")  # These hold labels even where the labels are numbers.


class Player(NamedTuple):
    """A real person as a node of a network. Ids may repeat between lab sessions."""

    session: Hashable
    id: Hashable


@dataclass(frozen=True, eq=False)
class Design:
    """A game to simulate. Every node of ``network`` is a player, and plays its neighbours.

    ``game``, ``network``, ``deadline``, ``time_limit`` and each strategy may change during the game: give a list
    with a value for every round, or ``{round: value}``, where each value applies until the next. A player's group
    clock, ``group_round``, restarts with a new co-player.

    Attributes
    ----------
    game : Game, ByColumn or four column names
        The payoffs. A ``ByColumn``, or names in the order R, S, T, P, refer to ``columns``.
    network : networkx.Graph
        An undirected graph. A node that a round's network lacks is absent from that round.
    rounds : int
        The last round. With a ``continuation_probability`` it is a cap, and most games end sooner.
    deadline : float, optional
        Seconds of decision time, without ``t0``, after which the process takes the nearer boundary.
    experience : int
        Rounds that everyone played before round 1.
    time_limit : float, ByColumn or column name, optional
        Seconds of total time from which a response time is censored.
    reshuffle_every : int or "supergame", optional
        Assign the players to the nodes at random, and restart every group clock, after each this many rounds or
        after each supergame of ``supergame_lengths``.
    restarts : collection of int
        Rounds in which every group clock restarts although no co-player changes.
    scripted : mapping
        The nodes that are not DDM agents, each with a probability of cooperating or a function (see
        ``coopddm_lib.strategies``).
    first_round : mapping
        A ``(choice, rt)`` for the nodes whose first move is given, in whichever round they join.
    columns : mapping of str to array_like
        Numbers or labels that broadcast to (rounds, players), for the model, ``game`` or ``time_limit`` to name.
        ``simulate`` returns them. A ``supergame`` column gives each player their own supergames.
    cohort : str
        The cohort of the experiment whose players the nodes are.
    supergame_lengths : int or sequence of int, optional
        The length in rounds of every supergame, or of each in turn. A new supergame resets the regressors that
        are not persistent, the scripted strategies and the group clocks.
    continuation_probability : float, optional
        The probability, known to the players, that the game goes on after a round. One draw per run and round
        decides for the whole network, so a run is one supergame of random length.
    horizon_known : bool
        Whether players know ``rounds``, and in which round each match with the same co-players ends.
    action_noise : float
        The probability, from 0 to 0.5, that the opposite of a choice is executed. Payoffs and what co-players see
        follow the executed action; a player remembers their own choice.
    start_round : int
        The first round that is played. Earlier rounds count only towards the clocks.
    first_group_round : mapping
        The group clock in a node's first round, where it is not 1.
    categories : mapping of str to sequence
        The levels, in order, of those ``columns`` that are categorical.

    Raises
    ------
    ValueError
        If a setting is invalid or does not cover every round, or a player has no neighbour.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=5, supergame_lengths=[2, 3])
    >>> design.column("supergame")[:, 0].tolist()
    [1.0, 1.0, 2.0, 2.0, 2.0]
    """

    game: GameSetting
    network: ByRound[nx.Graph]
    rounds: int
    deadline: ByRound[float | None] = None
    experience: int = 0
    time_limit: SecondsSetting = None
    reshuffle_every: int | Literal["supergame"] | None = None
    restarts: Collection[int] = ()
    scripted: Mapping[Hashable, ByRound[Strategy]] = field(default_factory=dict)
    first_round: Mapping[Hashable, tuple[float, float]] = field(default_factory=dict, repr=False)
    columns: Mapping[str, ArrayLike] = field(default_factory=dict, repr=False)
    cohort: str = ""
    supergame_lengths: int | Sequence[int] | None = field(default=None, kw_only=True)
    continuation_probability: float | None = field(default=None, kw_only=True)
    horizon_known: bool = field(default=False, kw_only=True)
    action_noise: float = field(default=0, kw_only=True)
    start_round: int = field(default=1, kw_only=True)
    first_group_round: Mapping[Hashable, int] = field(default_factory=dict, repr=False, kw_only=True)
    categories: Mapping[str, Sequence[Hashable]] = field(default_factory=dict, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        validate_count("start_round", self.start_round, 1)
        validate_count("rounds", self.rounds, self.start_round)
        validate_count("experience", self.experience, 0)
        if self.continuation_probability is not None:
            validate_probability("continuation_probability", self.continuation_probability)
        if not isinstance(self.horizon_known, bool | np.bool_):
            raise ValueError(f"horizon_known must be True or False, not {self.horizon_known!r}")
        if not (isinstance(self.action_noise, Real) and 0 <= float(self.action_noise) <= 0.5):
            raise ValueError(f"action_noise must be a probability from 0 to 0.5, not {self.action_noise!r}")
        for restart in self.restarts:
            validate_count("Each of restarts", restart, 1)
        for deadline in self._validate_schedule("deadline", self.deadline):
            validate_seconds("deadline", deadline)
        for graph in self._validate_schedule("network", self.network):
            _validate_network(graph)
        if not self.players:
            raise ValueError("A game needs at least 2 players, and the network has 0")
        self._validate_players()
        self._validate_supergames()
        if self.reshuffle_every not in (None, "supergame"):
            validate_count("reshuffle_every", self.reshuffle_every, 1)
        if self.reshuffle_every and any(
            len(graph) < len(self.players) for graph in get_schedule(self.network).values()
        ):
            raise ValueError("reshuffle_every needs every player to be in every round's network")
        if self._payoffs is None:
            for game in self._validate_schedule("game", self.game):
                validate_game(game)
        if self._time_limits is None:
            for time_limit in self._validate_schedule("time_limit", self.time_limit):
                validate_seconds("time_limit", time_limit)

    def _validate_schedule(self, name: str, setting: Any) -> Collection[Any]:
        return validate_schedule(name, setting, self.start_round, self.rounds)

    def _validate_players(self) -> None:
        if unknown_players := {*self.scripted, *self.first_round, *self.first_group_round} - set(
            self.players
        ):
            raise ValueError(
                f"Player {unknown_players.pop()!r} has a script or first move but is not in the network"
            )
        for node, script in self.scripted.items():
            for strategy in self._validate_schedule(f"The strategy of player {node!r}", script):
                if not (callable(strategy) or (isinstance(strategy, Real) and 0 <= float(strategy) <= 1)):
                    raise ValueError(
                        f"The strategy of player {node!r} must be a probability or a function, not {strategy!r}"
                    )
        for node, (choice, rt) in self.first_round.items():
            if choice not in (0, 1) or rt <= 0:
                raise ValueError(
                    f"first_round[{node!r}] needs a choice of 0 or 1 and a time above 0, not {(choice, rt)}"
                )
        for node, group_round in self.first_group_round.items():
            validate_count(f"first_group_round[{node!r}]", group_round, 1)

    def _validate_supergames(self) -> None:
        if self.supergame_lengths is None:
            if self.reshuffle_every == "supergame":
                raise ValueError('reshuffle_every="supergame" needs supergame_lengths')
            return
        if "supergame" in self.columns:
            raise ValueError("Give supergame_lengths or a supergame column, not both")
        lengths = np.ravel(self.supergame_lengths).tolist()
        for length in lengths:
            validate_count("Each of supergame_lengths", length, 1)
        if np.ndim(self.supergame_lengths) and sum(lengths) < self.rounds:
            raise ValueError(f"supergame_lengths sum to {sum(lengths)}, fewer than rounds={self.rounds}")

    @cached_property
    def players(self) -> list[Hashable]:
        """Every node, in order of first appearance."""
        return list(dict.fromkeys(node for graph in get_schedule(self.network).values() for node in graph))

    @cached_property
    def is_agent(self) -> NDArray:
        """A mask over ``players`` of the DDM agents: those without a script."""
        return np.array([player not in self.scripted for player in self.players])

    @property
    def played_rounds(self) -> range:
        """The rounds from ``start_round`` to ``rounds``."""
        return range(self.start_round, self.rounds + 1)

    @property
    def column_names(self) -> list[str]:
        """The names of ``columns``, and ``supergame`` if ``supergame_lengths`` is given."""
        return [*self.columns, *([] if self.supergame_lengths is None else ["supergame"])]

    @property
    def setting_columns(self) -> list[str]:
        """The columns on which ``game`` and ``time_limit`` depend."""
        return list_setting_columns(self.game) + list_setting_columns(self.time_limit)

    def column(self, name: str) -> NDArray:
        """Get a column's value for each round and player.

        Parameters
        ----------
        name : str
            One of ``column_names``, or ``"session"``, ``"player"`` or ``"round"``. A plain node is its own id,
            in session 1.

        Returns
        -------
        numpy.ndarray
            Read-only, of shape (rounds, players), with round 1 in row 0. The dtype is object for text, categories,
            sessions, players and groups, and otherwise float. A column with too few rows is NaN after its last.

        Raises
        ------
        ValueError
            If there is no such column, or it does not broadcast.
        """
        shape = self.rounds, len(self.players)
        source = self._get_column_source(name)
        values = np.asarray(source)
        is_label = (
            name in ID_COLUMNS or self.get_categories(name) is not None or values.dtype.kind not in "biuf"
        )
        values = np.asarray(source, dtype=object if is_label else float)
        # Padding keeps replace(experiment.design, rounds=...) valid.
        if values.ndim == 2 and len(values) > 1:
            padding = np.full((max(self.rounds - len(values), 0), values.shape[1]), np.nan)
            values = np.vstack([values, padding]) if len(padding) else values[: self.rounds]
        try:
            return np.broadcast_to(values, shape)
        except ValueError:
            raise ValueError(
                f"The column {name!r} has shape {values.shape}, which must broadcast to (rounds, players) = {shape}"
            ) from None

    def get_categories(self, name: str) -> list[Hashable] | None:
        """Get the levels of a categorical column.

        Parameters
        ----------
        name : str
            The column's name.

        Returns
        -------
        list or None
            The levels in order, or None unless the column is in ``categories`` or has a categorical dtype.
        """
        if isinstance(dtype := getattr(self.columns.get(name), "dtype", None), pd.CategoricalDtype):
            return dtype.categories.tolist()
        return list(self.categories[name]) if name in self.categories else None

    def _get_column_source(self, name: str) -> Any:
        if name == "round":
            return np.arange(1, self.rounds + 1)[:, None]
        if name in ("session", "player"):
            players = (node if isinstance(node, Player) else Player(1, node) for node in self.players)
            return np.fromiter((player[name == "player"] for player in players), dtype=object)
        if name == "supergame" and (lengths := self.supergame_lengths) is not None:
            last_rounds = np.cumsum(lengths if np.ndim(lengths) else np.full(self.rounds, lengths))
            return np.searchsorted(last_rounds, self._get_column_source("round")) + 1
        if name not in self.columns:
            raise ValueError(
                f"The model, game or time_limit names the column {name!r}: give its values in Design(columns=...)."
                + suggest_name(name, self.columns)
            )
        return self.columns[name]

    @cached_property
    def adjacency_matrices(self) -> dict[int, csr_array]:
        """Each network's adjacency matrix over ``players``, keyed by the first round in which it applies."""
        node_indices = {player: index for index, player in enumerate(self.players)}
        return {
            round: build_adjacency_matrix(graph, node_indices)
            for round, graph in get_schedule(self.network).items()
        }

    @cached_property
    def presence(self) -> NDArray:
        """A (rounds, players) mask of who plays in which round."""
        presence = np.zeros((self.rounds, len(self.players)), dtype=bool)
        starts = list(self.adjacency_matrices)
        for start, end in zip(starts, [*starts[1:], self.rounds + 1], strict=True):
            presence[start - 1 : end - 1] = np.diff(self.adjacency_matrices[start].indptr) > 0
        presence[: self.start_round - 1] = False
        return presence

    @cached_property
    def openings(self) -> NDArray | None:
        """A (rounds, players) mask of first rounds of a player's later supergames; None without supergames."""
        if "supergame" not in self.column_names:
            return None
        player_indices, round_indices = np.nonzero(self.presence.T)
        codes = pd.factorize(self.column("supergame")[round_indices, player_indices])[0]
        if (codes < 0).any():
            raise ValueError(
                f"The supergame column has no value in round {round_indices[codes < 0].min() + 1}"
            )
        openings = np.zeros_like(self.presence)
        openings[round_indices[1:], player_indices[1:]] = (np.diff(player_indices) == 0) & (
            np.diff(codes) != 0
        )
        return openings

    @cached_property
    def reshuffles(self) -> NDArray:
        """A mask of the rounds, with round 1 at index 0, that start with a reshuffle."""
        if self.reshuffle_every == "supergame" and self.openings is not None:
            return self.openings.any(axis=1)
        return is_reshuffle_round(np.arange(1, self.rounds + 1), self.reshuffle_every or 0)

    @cached_property
    def match_starts(self) -> NDArray:
        """A (rounds, players or 1) mask of the rounds after a player's first in which their group clock restarts."""
        starts = (self.reshuffles | np.isin(np.arange(1, self.rounds + 1), list(self.restarts)))[:, None]
        starts[: self.start_round] = False
        if self.openings is None and len(self.adjacency_matrices) == 1:
            return starts
        starts = starts | (np.zeros_like(self.presence) if self.openings is None else self.openings)
        for (_, before), (round, after) in pairwise(self.adjacency_matrices.items()):
            if round <= self.rounds:
                starts[round - 1] |= find_new_coplayers(before, after)
        return starts & (np.arange(self.rounds)[:, None] > self.presence.argmax(axis=0))

    @property
    def survival(self) -> NDArray:
        """The probability that a game reaches each of ``played_rounds``."""
        probability = 1.0 if self.continuation_probability is None else float(self.continuation_probability)
        return probability ** np.arange(len(self.played_rounds))

    def pool_rounds(self, values: NDArray) -> NDArray:
        """Average over rounds as an experiment's pooled share does: by their expected numbers of decisions.

        Parameters
        ----------
        values : numpy.ndarray
            An entry or a row for each of ``played_rounds``.

        Returns
        -------
        numpy.ndarray
            The mean over the first axis, weighted by ``survival`` and by the number of unscripted players present.
        """
        weights = self.survival * self.presence[self.start_round - 1 :, self.is_agent].sum(axis=1)
        return np.average(values[weights > 0], axis=0, weights=weights[weights > 0])

    def _get_present_values(self, name: str) -> NDArray:
        return self.column(name)[self.presence]

    @cached_property
    def _payoffs(self) -> NDArray | None:
        """R, S, T and P as a (4, rounds, players) array, or None unless ``game`` depends on columns."""
        if isinstance(self.game, str) or not list_setting_columns(self.game):
            return None
        resolved = resolve_payoffs(self.game, self._get_present_values)
        payoffs = np.zeros((4, *self.presence.shape))
        payoffs[:, self.presence] = resolved
        return payoffs

    @cached_property
    def _time_limits(self) -> NDArray | None:
        """The (rounds, players) time limits, or None unless ``time_limit`` depends on columns."""
        if not list_setting_columns(self.time_limit):
            return None
        time_limits = np.full(self.presence.shape, np.inf)
        time_limits[self.presence] = resolve_seconds(
            "time_limit", self.time_limit, self._get_present_values, np.inf
        )
        return time_limits

    @cached_property
    def games(self) -> tuple[Game, ...]:
        """The distinct payoff matrices that are played."""
        if self._payoffs is not None:
            return list_distinct_games(self._payoffs[:, self.presence])
        schedule: Any = get_schedule(self.game)
        later_games = (game for start, game in schedule.items() if self.start_round < start <= self.rounds)
        return tuple(dict.fromkeys([get_round_value(schedule, self.start_round), *later_games]))

    @property
    def has_time_limit(self) -> bool:
        """Whether any player has a time limit in any round."""
        if self._time_limits is not None:
            return bool(np.isfinite(self._time_limits).any())
        return any(get_schedule(self.time_limit).values())

    def get_game(self, round: int) -> Game:
        """Get the payoffs of one round.

        Parameters
        ----------
        round : int
            The round, from 1.

        Returns
        -------
        Game
            Where players' payoffs differ, its R, S, T and P are arrays of shape (players, 1).
        """
        if self._payoffs is None:
            return get_round_value(self.game, round)  # type: ignore[return-value]
        return build_game(self._payoffs[:, round - 1, :, None])

    def get_time_limit(self, round: int) -> float | NDArray:
        """Get the time limit of one round.

        Parameters
        ----------
        round : int
            The round, from 1.

        Returns
        -------
        float or numpy.ndarray
            Seconds, with inf for no limit; of shape (players, 1) if ``time_limit`` depends on columns.
        """
        if self._time_limits is None:
            return get_round_value(self.time_limit, round) or np.inf  # type: ignore[return-value]
        return self._time_limits[round - 1, :, None]


def _validate_network(graph: Any) -> None:
    if not isinstance(graph, nx.Graph) or graph.is_directed() or graph.is_multigraph():
        raise ValueError(f"network must be an undirected networkx.Graph, not a {type(graph).__name__}")
    if len(graph) == 1:
        raise ValueError("A game needs at least 2 players, and the network has 1")
    for node, neighbours in graph.adjacency():
        if not neighbours:
            raise ValueError(
                f"Player {node!r} has no neighbours in the network: add an edge or remove the node"
            )
        if node in neighbours:
            raise ValueError(f"Player {node!r} is their own neighbour: remove the self-loop")
