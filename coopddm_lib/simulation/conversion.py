"""Convert simulated games to an experiment."""

import networkx as nx
import pandas as pd

from ..design import Design
from ..experiment import Experiment
from ..schedules import get_schedule, relabel_setting
from .games import list_player_labels


def as_experiment(games: pd.DataFrame, design: Design, name: str = "simulation") -> Experiment:
    """Convert the DDM agents' rows of simulated games to an experiment that can be fitted.

    Parameters
    ----------
    games : pandas.DataFrame
        The result of ``simulate``. Several runs become several sessions.
    design : Design
        The design that was simulated. Its payoffs, time limits, supergames and columns carry over.
    name : str
        The experiment's name.

    Returns
    -------
    Experiment
        Labelled as simulated, with a cohort of its own.

    Examples
    --------
    >>> design = cd.Design(cd.Game(7, 0, 10, 0), cd.networks.torus(3), rounds=5)
    >>> cd.as_experiment(cd.simulate(cd.published(), design), design).label
    'simulation (simulated)'
    """
    table = games[~games["scripted"]].drop(columns=["scripted", "p_cooperate", "adjusted"])
    game, time_limit, network = design.game, design.time_limit, None
    if design.scripted and "group" not in design.setting_columns:
        # The column would define groups without the scripted players.
        table = table.drop(columns="group", errors="ignore")
    if table["run"].nunique() > 1:
        sessions = table["session"].astype(str) + ", run " + table["run"].astype(str)
        is_first = ~sessions.duplicated()
        old_sessions = dict(zip(sessions[is_first], table["session"][is_first], strict=True))
        game, time_limit = (
            relabel_setting(setting, "session", old_sessions) for setting in (game, time_limit)
        )
        table["session"] = sessions
    elif not (design.scripted or design.reshuffle_every):
        labels = dict(zip(design.players, list_player_labels(design), strict=True))
        network = {
            round: nx.relabel_nodes(graph, labels) for round, graph in get_schedule(design.network).items()
        }
    return Experiment(
        table.drop(columns="run"), game, name, design.experience, time_limit, network, simulated=True
    )
