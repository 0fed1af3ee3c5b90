import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import coopddm_lib as cd
from coopddm_lib.design import Player
from coopddm_lib.schedules import get_round_value

GAME = cd.Game(R=7, S=0, T=10, P=0)
UNEVEN = nx.barabasi_albert_graph(12, 2, seed=1)
RING = nx.cycle_graph(12)
DESIGNS = {
    "pair": {"network": nx.complete_graph(2)},
    "uneven degrees": {},
    "reshuffling": {"reshuffle_every": 3},
    "restarts": {"restarts": [4, 9]},
    "changing networks": {"network": {1: UNEVEN, 5: RING, 9: UNEVEN}},
    "payoffs by round": {"game": {1: GAME, 4: GAME.punished(4), 8: cd.Game(5, -1, 6, 1)}},
    "absent players": {"network": {1: nx.cycle_graph(9), 4: RING, 7: nx.path_graph(range(3, 12)), 10: RING}},
    "time limit": {"time_limit": 5.0},
    "deadlines": {"deadline": {1: None, 3: 1.0, 8: 4.0}},
    "supergames": {"supergame_lengths": [3, 1, 8], "reshuffle_every": "supergame"},
    "supergames by player": {
        "columns": {"supergame": np.arange(12)[:, None] // (3 + np.arange(12) % 3)},
        "network": {1: nx.cycle_graph(9), 4: RING, 7: nx.path_graph(range(3, 12)), 10: RING},
    },
    "payoffs and limits by player": {
        "columns": {"arm": ["low", "high"] * 6, "limit": [np.nan, 4, 6] * 4},
        "game": cd.ByColumn("arm", {"low": GAME, "high": {1: GAME.rewarded(2), 6: GAME.punished(3)}}),
        "time_limit": "limit",
        "scripted": {3: 0.5},
    },
    "payoffs by session": {"game": cd.ByColumn("session", {1: GAME.rewarded(1)})},
    "late start": {"start_round": 3, "time_limit": {1: None, 6: 5.0}},
    "scripted": {"scripted": {0: 1.0, 5: cd.strategies.tit_for_tat}, "reshuffle_every": 5},
}


def build_design(name):
    return cd.Design(**{"game": GAME, "network": UNEVEN, "rounds": 12, "experience": 5} | DESIGNS[name])


@pytest.fixture(scope="module")
def all_regressors_fit():
    """The paper's agents, who also carry every other built-in regressor and a custom one."""
    streak = cd.Regressor("streak", lambda streak, last: (streak + 1) * last.choice)
    paper = cd.published(lapse=0.05)
    extra = ["novelty", "habit", "pace", "recent_pace", "streak", "opening", "n_coplayers"]
    model = replace(paper.model, v=" + ".join([paper.model.v, *extra]), regressors=[streak])
    return cd.assumed(
        model, dict(paper.summary()["mean"]) | {f"v: {name}": 0.01 for name in extra}, lapse=0.05
    )


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("name", DESIGNS)
def test_fitting_sees_the_regressors_that_the_agents_used(all_regressors_fit, name, runs):
    design = build_design(name)
    games = cd.simulate(all_regressors_fit, design, runs, details=True)
    used = games[~games["scripted"]]
    experiment = cd.as_experiment(games, design)
    recomputed = cd.features.compute(experiment, all_regressors_fit.model.used, all_regressors_fit.scales)
    assert recomputed.notna().all(axis=1).mean() > 0.8
    np.testing.assert_allclose(recomputed, used[recomputed.columns], atol=1e-12)
    np.testing.assert_array_equal(experiment.table["payoff"], used["payoff"])
    predicted = all_regressors_fit.predict(experiment).dropna(subset="a")
    parameters = ["a", "v", "z", "t0"]
    np.testing.assert_allclose(predicted[parameters], used[parameters].iloc[predicted.index], atol=1e-12)


@pytest.mark.parametrize(
    "name", ["uneven degrees", "changing networks", "payoffs by round", "absent players"]
)
def test_payoffs_and_clocks_match_brute_force(name):
    design = build_design(name)
    games = cd.simulate(cd.published(), design, runs=2)
    assert len(games) == 2 * sum(len(get_round_value(design.network, round)) for round in range(1, 13))
    moves = games.set_index(["run", "round", "player"])
    for (run, round, player), row in moves.iterrows():
        game, neighbours = (
            get_round_value(design.game, round),
            set(get_round_value(design.network, round)[player]),
        )
        gains = {(1, 1): game.R, (1, 0): game.S, (0, 1): game.T, (0, 0): game.P}
        others = [moves.at[(run, round, other), "choice"] for other in neighbours]
        assert row["payoff"] == sum(gains[row["choice"], other] for other in others)
        assert (row["n_cooperating"], row["n_coplayers"]) == (sum(others), len(others))
        known = set(get_round_value(design.network, round - 1).adj.get(player, ())) if round > 1 else set()
        clock = moves.at[(run, round - 1, player), "group_round"] + 1 if neighbours <= known else 1
        assert row["group_round"] == clock


def test_reshuffling_permutes_players_uniformly_on_schedule():
    design = cd.Design(GAME, nx.star_graph(4), rounds=7, reshuffle_every=3)
    games = cd.simulate(cd.published(), design, runs=2000)
    hubs = games[games["n_coplayers"] == 4].pivot(index="run", columns="round", values="player")
    assert (hubs[[1, 2, 3]] == 0).all(axis=None) and hubs[[4, 5, 6]].nunique(axis=1).eq(1).all()
    assert stats.chisquare(pd.crosstab(hubs[4], hubs[7]).to_numpy().ravel()).pvalue > 0.001
    assert games.groupby("round")["group_round"].unique().map(list).sum() == [1, 2, 3, 1, 2, 3, 1]

    rounds = games.assign(hub=games["choice"] * (games["n_coplayers"] == 4)).groupby(["run", "round"])
    hub, everyone = rounds["hub"].transform("sum"), rounds["choice"].transform("sum")
    assert (games["n_cooperating"] == np.where(games["n_coplayers"] == 4, everyone - hub, hub)).all()


@pytest.mark.parametrize("deadline", [None, 2.0])
def test_decisions_follow_the_reported_parameters(group_design, deadline):
    games = cd.simulate(cd.published(), replace(group_design, deadline=deadline), runs=60, details=True)
    walk = {name: games[name] for name in ["v", "a", "z"]}
    np.testing.assert_allclose(games["p_cooperate"], cd.ddm.p_cooperate(**walk, deadline=deadline))
    assert abs((games["choice"] - games["p_cooperate"]).mean()) < 4 * 0.5 / np.sqrt(len(games))
    if deadline:
        assert (games["rt"] - games["t0"]).max() == pytest.approx(deadline)
    else:
        ranks = sum(cd.ddm.cdf(games["rt"], choice, **walk, t0=games["t0"]) for choice in (0, 1))
        assert stats.kstest(ranks, "uniform").pvalue > 0.001


def test_a_time_limit_censors_slow_times(group_design):
    unlimited, limited = (
        cd.simulate(cd.published(), replace(group_design, rounds=1, time_limit=limit), runs=50)
        for limit in (None, 5.0)
    )
    assert 0.2 < limited["rt"].isna().mean() < 0.8
    pd.testing.assert_series_equal(limited["rt"], unlimited["rt"].where(unlimited["rt"] < 5))


def test_a_replay_starts_from_the_real_first_round():
    demo = cd.load("demo")
    games = cd.simulate(cd.published(), demo.design, runs=2, seed=5)
    columns = ["player", "choice", "rt", "n_cooperating", "payoff"]
    for _, first in games.query("round == 1").groupby("run"):
        np.testing.assert_array_equal(first[columns], demo.table.query("round == 1")[columns])
    assert len(games) == 2 * len(demo.table)


def test_players_keep_their_sessions():
    network = nx.Graph([(Player(session, "a"), Player(session, "b")) for session in ("x", "y")])
    games = cd.simulate(cd.published(), cd.Design(GAME, network, rounds=1))
    assert games[["session", "player"]].sum(axis=1).tolist() == ["xa", "xb", "ya", "yb"]


def test_a_seed_gives_one_result_for_any_workers_and_any_number_of_runs(multilevel_fit):
    design = cd.Design(GAME, cd.networks.torus(40), rounds=18, reshuffle_every=4, scripted={3: 0.5})
    one, three = (cd.simulate(multilevel_fit, design, runs=12, seed=3, workers=workers) for workers in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    pd.testing.assert_frame_equal(one.query("run < 7"), cd.simulate(multilevel_fit, design, runs=7, seed=3))
    assert not one.query("run == 0")["rt"].equals(cd.simulate(multilevel_fit, design, seed=4)["rt"])
    assert one.groupby("run")["payoff"].sum().is_unique


def test_designs_share_random_numbers(group_design):
    late = replace(group_design, game={1: GAME, 30: GAME.rewarded(1)})
    plain, rewarded = (cd.simulate(cd.published(), design, runs=40) for design in (group_design, late))
    pd.testing.assert_frame_equal(plain.query("round < 30"), rewarded.query("round < 30"))
    unpaired = cd.simulate(cd.published(), late, runs=40, seed=1)

    def compute_difference_sd(other):
        return (other["choice"] - plain["choice"]).groupby(plain["run"]).mean().std()

    assert 0 < compute_difference_sd(rewarded) < compute_difference_sd(unpaired) / 4


def test_runs_take_posterior_draws_in_turn(build_bernoulli_fit, group_design):
    def compute_run_means(**options):
        games = cd.simulate(build_bernoulli_fit(0.2, 0.5, 0.8), group_design, runs=6, **options).query(
            "round > 1"
        )
        return games.groupby("run")["p_cooperate"].mean().round(9).tolist()

    assert sorted(compute_run_means()) == [0.2, 0.2, 0.5, 0.5, 0.8, 0.8]
    assert compute_run_means(draws=2) == compute_run_means()[:2] * 3
    assert compute_run_means(draws=0) == [0.5] * 6


def test_new_players_get_new_effects_with_the_fitted_spread(group_design):
    model = cd.Model(a="0", z="0", t0="0", by_player=["v"])
    fit = cd.assumed(model, {"v: intercept": -1}, spreads=[0.7])
    games = cd.simulate(fit, replace(group_design, rounds=3), runs=200, details=True)
    drift = games.pivot(index=["run", "player"], columns="round", values="v")
    assert drift[2].equals(drift[3])
    assert stats.kstest(drift[2], stats.norm(-1, 0.7).cdf).pvalue > 0.001


payoffs = st.floats(-1e100, 1e100) | st.integers(-3, 3) | st.sampled_from([5e-324, 1 + 1e-15, -1e100, 1e100])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reading", cd.features.EQ11_READINGS)
@given(game=st.builds(cd.Game, payoffs, payoffs, payoffs, payoffs), deadline=st.none() | st.floats(1e-6, 1e6))
def test_any_payoffs_give_valid_decisions(reading, game, deadline):
    fit = cd.published().with_regressors(*cd.features.EQ11_READINGS[reading])
    games = cd.simulate(fit, cd.Design(game, UNEVEN, rounds=8, deadline=deadline), runs=4, details=True)
    assert np.isfinite(games.query("round > 1").select_dtypes("number")).all(axis=None)
    assert games["p_cooperate"].between(0, 1).all() and games["rt"].between(0, 120, inclusive="right").all()


def test_the_range_rule_is_counted_exactly_where_it_acts(group_design):
    table = cd.published().summary()["mean"]
    games = cd.simulate(cd.published(), replace(group_design, game=GAME.punished(3.3)), runs=50, details=True)
    outside = games["rt"] == 120
    ranges = {"a": (0.01 * 30**0.5, 4 * 30**0.5), "z": (0.001, 0.999), "t0": (0, 30)}
    for name, (low, high) in ranges.items():
        terms = table.filter(regex=f"^{name}: ").rename(lambda term: term.split(": ")[1])
        raw = games.assign(intercept=1.0)[terms.index] @ terms
        outside |= (raw < low) | (raw > high)
        np.testing.assert_allclose(games[name][raw.notna()], raw.dropna().clip(low, high), atol=1e-12)
    assert 0 < outside.mean() < 0.5
    assert games["adjusted"].equals(outside)


def test_divergent_times_are_capped_and_counted(group_design):
    paper = cd.published()
    fit = cd.assumed(paper.model, dict(paper.summary()["mean"]) | {"a: last_rt": 200, "t0: last_rt": 100})
    games = cd.simulate(fit, group_design, runs=5)
    assert games["rt"].max() == 120 and games.query("round > 10")["adjusted"].mean() > 0.99


def test_a_model_without_a_payoff_term_refuses_other_payoffs(multilevel_fit, group_design):
    changed = replace(group_design, game={1: GAME, 20: GAME.rewarded(1)})
    with pytest.raises(cd.PayoffError, match=r"'multilevel_fit' has no payoff term.*'paper' has one"):
        cd.simulate(multilevel_fit, changed)
    with pytest.raises(cd.PayoffError):
        cd.sweep(multilevel_fit, {"as fitted": group_design, "changed": changed})


@pytest.mark.parametrize(
    "regressor",
    [
        cd.features.previous("own", lambda last: last.payoff / 70),
        cd.Regressor("own", read=lambda _, now: now.game.R / now.game.T),
    ],
)
def test_a_custom_payoff_term_is_recognised(group_design, regressor):
    model = cd.Model(a="0", v="0 + own", z="0", t0="0", regressors=[regressor])
    designs = {amount: replace(group_design, game=GAME.rewarded(amount)) for amount in (0, 4)}
    means = cd.sweep(cd.assumed(model, {"v: own": 1}), designs, 10).groupby("scenario")["cooperation"].mean()
    assert means[4] > means[0] + 0.02


def test_a_models_own_column_comes_from_the_design(group_design):
    fit = cd.assumed(cd.Model(a="0", v="0 + framed", z="0", t0="0"), {"v: framed": 2})
    games = cd.simulate(fit, replace(group_design, columns={"framed": np.arange(8) % 2}), details=True)
    assert (games.query("round > 1").eval("v - 2 * (player % 2)") == 0).all()
    with pytest.raises(ValueError, match="names the column 'framed'"):
        cd.simulate(fit, group_design)
    with pytest.raises(ValueError, match="'v: framed' is missing or infinite in round 2"):
        cd.simulate(fit, replace(group_design, columns={"framed": np.nan}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": nx.disjoint_union(RING, nx.empty_graph(1))}, "Player 12 has no neighbours"),
        ({"network": nx.Graph([(0, 1), (1, 1)])}, "their own neighbour"),
        ({"network": nx.DiGraph(RING)}, "undirected"),
        ({"network": nx.empty_graph(1)}, "at least 2 players"),
        ({"network": {1: RING, 3: nx.cycle_graph(5)}, "reshuffle_every": 2}, "every player"),
        ({"deadline": -3}, "deadline must be a positive"),
        ({"deadline": {1: None, 9: 0}}, "deadline must be a positive"),
        ({"deadline": [3, 4]}, "2 values for 58 rounds"),
        ({"game": {2: GAME}}, "no value for round 1"),
        ({"game": "7,0,10,0"}, "must be a Game"),
        ({"rounds": 0}, "rounds must be a whole number"),
        ({"scripted": {8: 0.5}}, "not in the network"),
        ({"scripted": {1: 1.5}}, "probability or a function"),
        ({"rounds": 10**9}, "past the limit"),
    ],
)
def test_invalid_design_raises(group_design, change, message):
    with pytest.raises(ValueError, match=message):
        cd.simulate(cd.published(), replace(group_design, **change))


@pytest.mark.parametrize("option", [{"runs": 0}, {"runs": 2.5}, {"seed": -1}, {"draws": -1}, {"workers": 0}])
def test_invalid_options_raise(group_design, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        cd.simulate(cd.published(), group_design, **option)


def test_a_network_of_100_000_needs_memory_for_its_edges_and_output_only(group_design):
    cd.simulate(cd.published(), group_design)
    design = cd.Design(GAME, nx.cycle_graph(100_000), rounds=3)
    tracemalloc.start()
    games = cd.simulate(cd.published(), design)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250e6  # A byte for each pair of players would be 10,000 MB.
    choice = games["choice"].to_numpy().reshape(100_000, 3)
    expected = np.roll(choice, 1, axis=0) + np.roll(choice, -1, axis=0)
    np.testing.assert_array_equal(games["n_cooperating"], expected.ravel())


@pytest.mark.slow
def test_fitting_simulated_games_recovers_the_coefficients():
    model = cd.Model(a="pace", v="last_choice + last_share + clock", z="last_choice")
    values = [0.3, 0.8, 0.6, 1.0, -0.5, -1.0, 0.3, -0.1, -0.5]
    expected = pd.Series(values, index=map(str, model.terms))
    design = cd.Design(GAME, cd.networks.torus(5), rounds=47)
    scores = []
    for seed in range(20):
        games = cd.simulate(cd.assumed(model, dict(expected)), design, seed=seed)
        summary = cd.fit(cd.as_experiment(games, design), model, lapse=0, draws=250, seed=seed).summary()
        scores.append(
            summary.assign(expected=expected).eval("z = (mean - expected) / sd\nhit = low < expected < high")
        )
    scores = pd.concat(scores)
    assert 0.89 <= scores["hit"].mean() < 1  # 95% of 180, give or take 3.5 standard errors.
    assert 0.8 < scores["z"].std() < 1.2
    assert scores.groupby("quantity")["z"].mean().abs().max() < 3.5 / np.sqrt(20)


def test_scripted_strategy_restarts_in_each_supergame():
    design = cd.Design(
        GAME, nx.path_graph(2), 6, scripted={0: cd.strategies.tit_for_tat, 1: 0.0}, supergame_lengths=3
    )
    games = cd.simulate(cd.published(), design).query("player == 0")
    assert games["choice"].tolist() == [1, 0, 0, 1, 0, 0] and games["supergame"].tolist() == [
        1,
        1,
        1,
        2,
        2,
        2,
    ]


def test_choice_only_fit_returns_no_times_and_rejects_time_constraints(build_bernoulli_fit, demo):
    fit = replace(build_bernoulli_fit(0.3), scales=cd.features.Scales(1, 30, 1, 1, timed=False))
    games = cd.simulate(fit, demo.design)
    assert games["rt"].isna().all() and not games["adjusted"].any()
    assert cd.compare({"fit": fit}, {"replay": demo.design}, runs=2).means("rt").isna().all(axis=None)
    for name in "deadline", "time_limit":
        with pytest.raises(ValueError, match=f"choices alone.*cannot simulate a {name}"):
            cd.sweep(fit, {"hurried": replace(demo.design, **{name: {1: None, 9: 3}})})


def test_a_regressor_cannot_replace_a_column_of_the_result(group_design):
    model = cd.Model(v="rt", regressors=[cd.features.previous("rt", lambda last: last.share)])
    fit = cd.assumed(model, dict.fromkeys(map(str, model.terms), 0.0))
    games = cd.simulate(fit, group_design, details=True)
    assert (games["rt"] > games["t0"]).all()


def test_a_missing_term_is_named_in_the_first_round_that_uses_it(group_design):
    model = cd.Model(v="last_share + income")
    fit = cd.assumed(model, dict.fromkeys(map(str, model.terms), 0.1))
    design = replace(group_design, columns={"income": [1.0] * 7 + [np.nan]})
    with pytest.raises(ValueError, match="'v: income' is missing or infinite in round 2"):
        cd.simulate(fit, design, runs=100)


def test_long_games_continue_across_buffers_and_blocks(all_regressors_fit, group_design):
    design = replace(group_design, rounds=40)
    few, many = (cd.simulate(all_regressors_fit, design, runs, details=True) for runs in (2, 1000))
    pd.testing.assert_frame_equal(few, many.head(len(few)))
