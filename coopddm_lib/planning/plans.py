"""Plans, the society that they act on, and their costs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from .._validation import validate_count, validate_nonnegative
from ..design import Design
from ..game import Game
from ..networks import is_reshuffle_round, reshuffle_nodes

SCHEDULED_LEVERS = ("reward", "punishment", "deadline", "reshuffle")
LEVERS = (*SCHEDULED_LEVERS, "planted")


@dataclass(frozen=True)
class Plan:
    """An intervention schedule. A lever at 0 is off.

    All levers but ``planted`` take one value for the whole game, or several that split it into equal phases:
    ``Plan(reward=(2, 0, 0), deadline=3)`` has a reward in the first third and a deadline throughout.

    Attributes
    ----------
    reward : float | Sequence[float]
        Points added to a cooperator's gain from each co-player.
    punishment : float | Sequence[float]
        Points taken from a defector's gain from each co-player.
    deadline : float | Sequence[float]
        Limit on the diffusion time, in seconds.
    reshuffle : int | Sequence[int]
        New groups are drawn after every round whose number is a multiple of this.
    planted : int
        Number of hired players in each group, who always cooperate.
    """

    reward: float | Sequence[float] = 0
    punishment: float | Sequence[float] = 0
    deadline: float | Sequence[float] = 0
    reshuffle: int | Sequence[int] = 0
    planted: int = 0

    def __post_init__(self) -> None:
        validate_count("planted", self.planted, 0)
        for lever in SCHEDULED_LEVERS:
            values = np.ravel(getattr(self, lever)).tolist()
            for value in values or [values]:
                if lever == "reshuffle":
                    validate_count(lever, value, 0)
                else:
                    validate_nonnegative(lever, value)
            # Normalize each schedule, so that equal plans compare equal.
            object.__setattr__(self, lever, tuple(values) if len(set(values)) > 1 else values[0])

    def by_round(self, lever: str, rounds: int) -> NDArray:
        """Expand a lever's schedule.

        Parameters
        ----------
        lever : str
            Name of an attribute.
        rounds : int
            Number of rounds in the game.

        Returns
        -------
        NDArray
            The lever's value in each round.

        Raises
        ------
        ValueError
            If it has more phases than ``rounds``.
        """
        values = np.ravel(getattr(self, lever))
        if len(values) > rounds:
            raise ValueError(f"{lever} has {len(values)} phases, too many for {rounds} rounds")
        return values[np.arange(rounds) * len(values) // rounds]

    def get_reshuffle_mask(self, rounds: int) -> NDArray:
        """Find the rounds that open with new groups.

        Parameters
        ----------
        rounds : int
            Number of rounds in the game.

        Returns
        -------
        NDArray
            A boolean for each round.
        """
        return is_reshuffle_round(np.arange(1, rounds + 1), self.by_round("reshuffle", rounds))

    def __str__(self) -> str:
        active_levers = {lever: np.ravel(values) for lever, values in asdict(self).items() if values}
        descriptions = (
            f"{lever} {'/'.join(f'{value:g}' for value in values)}" for lever, values in active_levers.items()
        )
        return ", ".join(descriptions) or "nothing"


@dataclass(frozen=True)
class Costs:
    """The planner's prices, in the game's points. They are assumptions, not estimates.

    Attributes
    ----------
    reward : float
        Per point paid out.
    punishment : float
        Per point taken away. The fine is destroyed, not collected.
    deadline : float
        Per decision under a deadline of 1 s. One of d seconds costs 1/d of this.
    reshuffle : float
        Per person, each time that groups are redrawn.
    planted : float
        A hired player's wage per round.
    """

    reward: float = 1.0
    punishment: float = 1 / 3
    deadline: float = 6.0
    reshuffle: float = 5.0
    planted: float = 25.0

    def __post_init__(self) -> None:
        for lever, price in asdict(self).items():
            validate_nonnegative(f"Costs.{lever}", price)


@dataclass(frozen=True)
class Society:
    """Fully connected groups. Its *people* are the model's agents, as opposed to planted players.

    Attributes
    ----------
    game : Game
        The payoffs without intervention.
    groups : int
        Number of groups.
    group_size : int
        Players per group, planted ones included.
    rounds : int
        Number of rounds in the game.
    experience : int
        Rounds played before the first.
    costs : Costs
        The planner's prices.
    """

    game: Game
    groups: int = 4
    group_size: int = 8
    rounds: int = 45
    experience: int = 0
    costs: Costs = field(default_factory=Costs)

    def __post_init__(self) -> None:
        for name, minimum in {"groups": 1, "group_size": 2, "rounds": 1}.items():
            validate_count(name, getattr(self, name), minimum)

    def list_games(self, plan: Plan) -> list[Game]:
        """List the payoffs under a plan.

        Parameters
        ----------
        plan : Plan
            The intervention schedule.

        Returns
        -------
        list[Game]
            The payoffs of each round, rewards and fines included.
        """
        rewards, fines = (plan.by_round(lever, self.rounds).tolist() for lever in ("reward", "punishment"))
        return [
            self.game.rewarded(reward).punished(fine) for reward, fine in zip(rewards, fines, strict=True)
        ]

    def design(self, plan: Plan, seed: int = 0) -> Design:
        """Build the design of the game under a plan.

        Parameters
        ----------
        plan : Plan
            The intervention schedule.
        seed : int
            Seed of the reshuffling. Planted players stay in their groups.

        Returns
        -------
        Design
            The payoffs, network and deadline of each round.

        Raises
        ------
        ValueError
            If ``plan.planted`` fills a group.
        """
        if plan.planted >= self.group_size:
            raise ValueError(
                f"{plan.planted} planted players leave no people in a group of {self.group_size}"
            )
        node_ids = np.arange(self.groups * self.group_size).reshape(self.groups, -1)
        pairs = np.column_stack(np.triu_indices(self.group_size, 1))
        networks = {}
        for round in [1, *(np.flatnonzero(plan.get_reshuffle_mask(self.rounds)) + 1).tolist()]:
            assignment = node_ids.copy()
            if round > 1:
                agent_ids = assignment[:, plan.planted :]
                uniforms = np.random.default_rng([seed, round]).random(agent_ids.size)
                agent_ids[:] = reshuffle_nodes(agent_ids.ravel(), uniforms).reshape(agent_ids.shape)
            networks[round] = nx.empty_graph(node_ids.size)
            networks[round].add_edges_from(assignment[:, pairs].reshape(-1, 2).tolist())
        return Design(
            self.list_games(plan),
            networks,
            self.rounds,
            [seconds or None for seconds in plan.by_round("deadline", self.rounds).tolist()],
            self.experience,
            scripted=dict.fromkeys(node_ids[:, : plan.planted].ravel().tolist(), 1.0),
        )

    def compute_cost(self, plan: Plan, round: NDArray, cooperating: NDArray) -> NDArray:
        """Compute a plan's cost.

        Parameters
        ----------
        plan : Plan
            The intervention schedule.
        round : NDArray
            Round numbers, from 1.
        cooperating : NDArray
            Share of people who cooperated in each of those rounds.

        Returns
        -------
        NDArray
            Points per person, for each entry of ``round``.
        """
        reward, punishment, deadline = (
            plan.by_round(lever, self.rounds)[round - 1] for lever in SCHEDULED_LEVERS[:3]
        )
        costs, coplayers = self.costs, self.group_size - 1
        return (
            costs.reward * reward * coplayers * cooperating
            + costs.punishment * punishment * coplayers * (1 - cooperating)
            + costs.deadline / np.where(deadline > 0, deadline, np.inf)
            + costs.reshuffle * plan.get_reshuffle_mask(self.rounds)[round - 1]
            + costs.planted * plan.planted / (self.group_size - plan.planted)
        )
