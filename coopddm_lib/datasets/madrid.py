"""The Madrid experiment: Grujić, Fosco, Araujo, Cuesta and Sánchez (2010); times from Gallotti and Grujić (2019)."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from ..coplayers import count_coplayers
from ..design import Player
from ..experiment import Experiment
from ..models.presets import MADRID_GAME
from ..networks import torus
from .registry import fetch_file

SIDE = 13
ROUNDS = {"exp1": 47, "control": 60, "exp2": 58}
# As in the DDM paper, which leaves the control phase out.
EXPERIENCE = {"exp1": 0, "control": 47, "exp2": 47}


def load(phase: str) -> Experiment:
    """Load ``phase``. The table also has each player's ``row`` and ``column`` on the lattice."""
    round_count = ROUNDS[phase]
    name = "times_control_users.dat" if phase == "control" else f"times_{phase}_rand.dat"
    times = pd.read_csv(
        fetch_file(f"madrid/{name}"), header=None, usecols=[0, 2, 3], names=["ms", "player", "round"]
    )
    if phase == "control":
        user_lists = (
            fetch_file(f"madrid/positions/userlist_r{round}").read_text()
            for round in range(1, round_count + 1)
        )
        layouts = [[int(user.removeprefix("usuario")) for user in users.split()] for users in user_lists]
    else:
        layouts = [times["player"].unique().tolist()]

    # One hexadecimal string per player, whose bits are the rounds. Unlike the times, it has every choice.
    lines = fetch_file(f"madrid/data_{phase}.txt").read_text().split()
    bits = [f"{int(line, 16):0{4 * len(line)}b}"[:round_count] for line in lines]
    decision_index = pd.MultiIndex.from_product(
        [layouts[0], range(1, round_count + 1)], names=["player", "round"]
    )
    table = decision_index.to_frame(index=False).assign(choice=[int(bit) for bit in "".join(bits)])
    table = table.merge(times, how="left", validate="one_to_one")
    return build_experiment(table.assign(rt=table.pop("ms") / 1000), layouts, phase)


def build_networks(layouts: Sequence[Sequence[int]]) -> dict[int, nx.Graph]:
    """Build the lattice of each layout, keyed by round."""
    lattice = torus(SIDE)
    return {
        round: nx.relabel_nodes(
            lattice, {position: Player("madrid", player_id) for position, player_id in enumerate(layout)}
        )
        for round, layout in enumerate(layouts, start=1)
    }


def build_experiment(table: pd.DataFrame, layouts: Sequence[Sequence[int]], phase: str) -> Experiment:
    """Build the experiment from ``table``. ``layouts`` lists player ids in row-major order, once or per round."""
    graphs = build_networks(layouts)
    positions = pd.DataFrame([pd.Series(range(SIDE**2), index=layout) for layout in layouts])
    position = positions.to_numpy()[
        np.minimum(table["round"], len(positions)) - 1, positions.columns.get_indexer(table["player"])
    ]
    table = count_coplayers(table.assign(session="madrid"), graphs)
    table = table[["session", *table.columns.drop("session")]].assign(
        row=position // SIDE, column=position % SIDE
    )
    return Experiment(
        table, MADRID_GAME, f"madrid-{phase}", EXPERIENCE[phase], network=graphs, cohort="madrid"
    )
