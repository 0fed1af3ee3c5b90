"""Build the design that replays the table of an experiment."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .coplayers import KEY_COLUMNS, build_group_networks, encode_players, group_rows_by_round
from .design import ID_COLUMNS, Design
from .game import Game
from .schedules import ByRound, get_round_value

SIMULATED_COLUMNS = [*KEY_COLUMNS, "choice", "rt", "n_coplayers", "n_cooperating", "group_round", "payoff"]


def build_replay_design(table: pd.DataFrame, network: ByRound[nx.Graph] | None, **settings: Any) -> Design:
    """Return the design with the networks, columns and first moves of ``table``, and the given ``settings``.

    Without ``network``, the ``group`` column defines the networks.
    """
    networks = build_group_networks(table) if network is None else _restrict_networks(table, network)
    # The real game may depend on columns, whose layout needs the design's order of players first.
    layout = Design(
        Game(0, 0, 0, 0), networks, int(table["round"].max()), start_round=int(table["round"].min())
    )
    codes, players = encode_players(table)
    node_indices = pd.Series(
        [*map({node: i for i, node in enumerate(layout.players)}.get, players)], dtype=float
    )
    player_indices = node_indices.fillna(-1).to_numpy(int)[codes]
    round_indices = table["round"].to_numpy() - 1
    is_played = (player_indices >= 0) & layout.presence[round_indices, player_indices]

    row_indices = np.full(layout.presence.shape, np.nan)
    row_indices[round_indices[is_played], player_indices[is_played]] = np.flatnonzero(is_played)
    first_rows = table.iloc[pd.DataFrame(row_indices).bfill().iloc[0].to_numpy(int)]
    # A cell without a row takes the player's nearest earlier row, or else their first.
    row_indices = pd.DataFrame(row_indices).ffill().bfill().to_numpy(int)
    first_moves = zip(layout.players, first_rows["choice"], first_rows["rt"], strict=True)
    first_clocks = zip(layout.players, first_rows["group_round"], strict=True)
    others = table.drop(columns=SIMULATED_COLUMNS)
    return replace(
        layout,
        first_round={node: (choice, rt) for node, choice, rt in first_moves if not np.isnan(choice)},
        first_group_round={node: clock for node, clock in first_clocks if clock != 1},
        columns={name: _arrange_column(column, row_indices) for name, column in others.items()},
        categories={
            name: column.cat.categories.tolist() for name, column in others.select_dtypes("category").items()
        },
        **settings,
    )


def _arrange_column(column: pd.Series, row_indices: NDArray) -> NDArray:
    """Return ``column`` at the (rounds, players) ``row_indices``, as one row if it is constant for each player."""
    if pd.api.types.is_numeric_dtype(column) and column.name not in ID_COLUMNS:
        values = column.to_numpy(float, na_value=np.nan)[row_indices]
    else:
        values = column.astype(object).to_numpy(na_value=np.nan)[row_indices]
    is_constant = ((values == values[0]) | (pd.isna(values) & pd.isna(values[0]))).all()
    return values[0].copy() if is_constant else values


def _restrict_networks(table: pd.DataFrame, network: ByRound[nx.Graph]) -> dict[int, nx.Graph]:
    """Return each network restricted to the players who have a row, keyed by the first round in which it applies."""
    codes, players = encode_players(table)
    networks: dict[int, nx.Graph] = {}
    graph: nx.Graph
    previous = None
    for round, rows in group_rows_by_round(table):
        graph, present_codes = get_round_value(network, round), sorted(codes[rows].tolist())
        if (graph, present_codes) != previous:
            nodes = dict.fromkeys(players[code] for code in present_codes)
            subgraph = nx.Graph()
            subgraph.add_nodes_from(nodes)
            subgraph.add_edges_from(
                (source, target) for source, target in graph.edges(nodes) if target in nodes
            )
            subgraph.remove_nodes_from(list(nx.isolates(subgraph)))
            networks[round if networks else 1] = subgraph
        previous = graph, present_codes
    return networks
