"""Who plays with whom in each round of each run."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ddm.simd import kernel
from ..ddm.streams import draw_uniform
from ..design import Design
from ..networks import find_new_coplayers, reshuffle_nodes
from ..schedules import get_round_value

_RESHUFFLE_COUNTER = 4  # Past the counters of ``ddm.decisions``.


class Matching:
    """Each player's node, co-players and group clock. Arrays have the ``shape`` (players, runs)."""

    def __init__(self, design: Design, shape: tuple[int, int]) -> None:
        self.design, self.shape = design, shape
        self.matrix: Any = get_round_value(design.adjacency_matrices, design.start_round)
        # Each player's flat index into an array by node and run. None until the first reshuffle.
        self.node_indices: NDArray | None = None
        self.first_clocks = group_by_first_round(design, design.first_group_round)
        self.group_round = np.zeros(shape, int)
        self._count_coplayers()

    def list_degrees(self) -> NDArray:
        """Return the distinct numbers of co-players over all rounds, with 0 if anyone is absent."""
        matrices = self.design.adjacency_matrices.values()
        return np.unique(np.concatenate([np.diff(matrix.indptr) for matrix in matrices], dtype=int))

    def start_round(self, round: int, keys: NDArray) -> None:
        """Advance to ``round``, whose random ``keys`` decide a reshuffle. Arrays of earlier rounds stay valid."""
        self.group_round = self.group_round + 1
        if round > self.design.start_round:
            self._start_matches(round, keys)
        if round in self.first_clocks:
            indices, clocks = self.first_clocks[round]
            self.group_round[indices] = clocks[:, None]

    def _start_matches(self, round: int, keys: NDArray) -> None:
        design = self.design
        has_new_network, is_reshuffled = round in design.adjacency_matrices, design.reshuffles[round - 1]
        if has_new_network:
            previous, self.matrix = self.matrix, design.adjacency_matrices[round]
            self.group_round[self._expand_nodes(find_new_coplayers(previous, self.matrix))] = 1
        if is_reshuffled:
            player_count, run_count = self.shape
            offsets = np.arange(player_count) * run_count
            uniforms = draw_uniform(keys, _RESHUFFLE_COUNTER)
            self.node_indices = reshuffle_nodes(offsets, uniforms) + np.arange(run_count)
        if has_new_network or is_reshuffled:
            self._count_coplayers()
        if is_reshuffled or round in design.restarts:
            self.group_round[:] = 1
        elif design.openings is not None:
            self.group_round[design.openings[round - 1]] = 1

    def _count_coplayers(self) -> None:
        self.n_coplayers = self._expand_nodes(np.diff(self.matrix.indptr).astype(int))
        self.is_present = self.n_coplayers > 0
        self.is_everyone_present = self.is_present.all()

    def _expand_nodes(self, values: NDArray) -> NDArray:
        """Return the entry of ``values``, a vector over nodes, for each player and run."""
        by_node = values.repeat(self.shape[1]).reshape(self.shape)
        return by_node if self.node_indices is None else by_node.take(self.node_indices)

    def count_cooperators(self, action: NDArray) -> NDArray:
        """Return how many co-players of each player have an ``action`` of 1."""
        if self.node_indices is None:
            return _sum_neighbours(self.matrix.indptr, self.matrix.indices, action)
        by_node = np.empty_like(action)
        by_node.put(self.node_indices, action)
        return _sum_neighbours(self.matrix.indptr, self.matrix.indices, by_node).take(self.node_indices)


@kernel
def _sum_neighbours(indptr: NDArray, indices: NDArray, values: NDArray) -> NDArray:
    """Return the product of a 0/1 CSR matrix and ``values``, without the overhead of SciPy's operator."""
    totals = np.zeros_like(values)
    for node in range(len(values)):
        for entry in range(indptr[node], indptr[node + 1]):
            neighbour = np.uint64(indices[entry])
            for run in range(values.shape[1]):
                totals[node, run] += values[neighbour, run]
    return totals


def group_by_first_round(design: Design, values: Mapping[Hashable, Any]) -> dict[int, tuple[NDArray, ...]]:
    """Return, by their first round, the indices and the ``values`` of the players who have one and ever play."""
    records = defaultdict(list)
    if values:
        first_rounds = design.presence.argmax(axis=0) + 1
        for index in np.flatnonzero(design.presence.any(axis=0)):
            if design.players[index] in values:
                records[first_rounds[index]].append((index, values[design.players[index]]))
    return {round: tuple(map(np.array, zip(*pairs, strict=True))) for round, pairs in records.items()}
