"""Closed-loop simulation from a design to its table, against a peer that only samples the same decisions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import networkx as nx

import coopddm_lib as cd

from .harness import BenchmarkResult
from .kernels import compare_with_ssm_simulators
from .peers.protocol import measure_cpu_seconds

GAME = cd.Game(R=7, S=0, T=10, P=0)


def _build_group_design(game: cd.Game = GAME, rounds: int = 58, **options: Any) -> cd.Design:
    """Build a design of eight agents on a complete graph. ``options`` are passed to ``Design``."""
    return cd.Design(game, nx.complete_graph(8), rounds, experience=47, **options)


def _build_focal_design(script: object, **options: Any) -> cd.Design:
    """Build a design of one agent whose seven co-players follow ``script``."""
    return _build_group_design(scripted=dict.fromkeys(range(1, 8), script), **options)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    fit, design = cd.published(), _build_group_design()
    decisions = cd.simulate(fit, design, runs=125, details=True)
    seconds = measure_cpu_seconds(lambda: cd.simulate(fit, design, runs=125), repeat_count=20)
    parameters = {name: decisions[name].to_numpy() for name in ["v", "a", "z", "t0"]}
    label = "`simulate`, 125 groups of 8 for 58 rounds, per decision"
    results = list(
        compare_with_ssm_simulators(label, seconds, parameters, decisions["choice"], decisions["rt"])
    )
    yield from results
    # The peer has no fixed cost to spread over more decisions, so its time per decision stands.
    seconds = measure_cpu_seconds(lambda: cd.simulate(fit, design, runs=1250))
    cost = 1e9 * seconds / (10 * len(decisions))
    yield replace(results[-1], label="The same with 1,250 groups", cost=cost, agreement="")

    focal_designs = [_build_focal_design(step / 5) for step in range(6)]
    focal_designs += [_build_focal_design(p, rounds=90) for p in (0.2, 0.8)]
    focal_designs += [
        _build_focal_design({1: p, 31: 1 - p, 61: p}, rounds=90, restarts=[31, 61]) for p in (0.2, 0.8)
    ]
    group_designs = [
        _build_group_design(apply_incentive(amount))
        for apply_incentive in (GAME.rewarded, GAME.punished)
        for amount in range(1, 5)
    ]
    group_designs += [_build_group_design(deadline=deadline) for deadline in (None, 3, 4, 5)]

    def run_sweeps() -> int:
        """Run the sweeps of Figs. 5–8, and return the number of DDM decisions."""
        sweeps = (
            cd.sweep(fit, dict(enumerate(focal_designs)), runs=1000),
            cd.sweep(fit, dict(enumerate(group_designs)), runs=125),
        )
        return sum(sweep["decisions"].sum() for sweep in sweeps)

    label = f"`sweep` of all of Figs. 5–8, {run_sweeps():,} DDM decisions"
    yield BenchmarkResult(label, "s", measure_cpu_seconds(run_sweeps, repeat_count=2))
