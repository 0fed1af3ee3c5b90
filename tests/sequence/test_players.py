from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import coopddm_lib as cd
from coopddm_lib.coplayers import encode_players
from coopddm_lib.datasets.catalog import stand_in
from coopddm_lib.sequence import Recipe, ddm_loss, players, train_players

CHOICES = Recipe(layers=1, units=8, epochs=25, batch=16, learning_rate=0.03, l2=1e-3, anneal=True)
BOTH = replace(CHOICES, loss=ddm_loss)
RESULTS = ["v", "a", "z", "t0", "p_cooperate"]


@pytest.fixture(scope="module")
def demo():
    return cd.load("demo")


@pytest.fixture(scope="module")
def incomplete_experiment(demo):
    """Shuffled rows, with absences, unknown choices and missing times."""
    rng = np.random.default_rng(0)
    table = demo.table.sample(frac=0.95, random_state=0)
    table["choice"] = table["choice"].mask(rng.random(len(table)) < 0.03)
    table["rt"] = table["rt"].mask(rng.random(len(table)) < 0.03)
    return replace(demo, table=table)


@pytest.fixture(scope="module")
def choice_network(demo):
    return train_players(demo, CHOICES)


@pytest.fixture(scope="module")
def ddm_network(demo):
    return train_players(demo, BOTH, reads_times=True, members=2)


def test_a_choice_network_predicts_the_softmax_of_its_whole_sequences(demo, choice_network):
    table = demo.table
    raw = np.column_stack([table["choice"], table["n_cooperating"] / 8, np.zeros(len(table))])
    outputs = choice_network.network(
        ((raw - choice_network.input_mean) / choice_network.input_sd).reshape(64, 30, 3)
    )[0]
    p = choice_network.as_fit().predict(demo)["p_cooperate"].to_numpy().reshape(64, 30)
    assert np.isnan(p[:, 0]).all()
    np.testing.assert_allclose(p[:, 1:], softmax(outputs, axis=-1)[:, :-1, 1], atol=1e-5)


@pytest.mark.parametrize("time_limit", [None, 8.0])
def test_training_and_prediction_use_the_same_rows_and_likelihood(
    incomplete_experiment, ddm_network, time_limit, monkeypatch
):
    experiment, seen = replace(incomplete_experiment, time_limit=time_limit), {}

    def record_training_call(inputs, targets, recipe, *, mask, **_):
        seen.update(outputs=ddm_network.network(inputs).mean(axis=0)[mask], targets=targets[mask])
        return ddm_network.network

    monkeypatch.setattr(players, "train", record_training_call)
    fit = train_players(experiment, BOTH, reads_times=True).as_fit()
    losses = np.vectorize(ddm_loss, signature="(4),(n)->()")(seen["outputs"][::40], seen["targets"][::40])
    predicted = fit.predict(experiment)[experiment.complete]
    assert len(seen["targets"]) == len(predicted) == fit.n_decisions
    order = encode_players(experiment.table)[0][experiment.complete]
    expected = -predicted["log_density"].to_numpy()[np.lexsort((predicted["round"], order))]
    np.testing.assert_allclose(losses, expected[::40], rtol=1e-4, atol=1e-4)


def test_predictions_depend_only_on_earlier_rounds(demo, ddm_network):
    table, fit = demo.table, ddm_network.as_fit()
    late = table["round"] >= 12
    changed = table.assign(
        choice=table["choice"].mask(late, 1 - table["choice"]),
        n_cooperating=table["n_cooperating"].mask(late, 8 - table["n_cooperating"]),
        rt=table["rt"].mask(late, 3 * table["rt"]),
    )
    before, after = (fit.predict(item)[RESULTS] for item in (demo, replace(demo, table=changed)))
    assert before[table["round"] <= 12].equals(after[table["round"] <= 12])
    assert (before != after)[table["round"] == 13].all(axis=None)


def test_times_reach_only_a_network_that_reads_them(demo, choice_network, ddm_network):
    slower = replace(demo, table=demo.table.assign(rt=2 * demo.table["rt"]))
    for trained in choice_network, ddm_network:
        before, after = (trained.as_fit().predict(item)["p_cooperate"] for item in (demo, slower))
        assert before.equals(after) != trained.reads_times


def test_agents_in_closed_loop_follow_the_one_step_predictions_of_their_own_games(demo, ddm_network):
    fit = ddm_network.as_fit()
    games = cd.simulate(fit, demo.design, runs=2, seed=3)
    again = fit.predict(cd.as_experiment(games, demo.design))
    later = games["round"] > 1
    np.testing.assert_allclose(again["p_cooperate"][later], games["p_cooperate"][later], atol=1e-5)


def test_networks_generalize_to_new_games(demo, choice_network, ddm_network):
    new_experiment = stand_in("madrid-exp1")
    rows = new_experiment.complete

    def scores(fit):
        predicted = fit.predict(new_experiment)[rows]
        choice = cd.scoring.log_loss(predicted["p_cooperate"], new_experiment.table["choice"][rows])
        return choice.mean(), -predicted["log_density"].mean()

    previous_choice = scores(cd.logistic(demo, "last_choice"))[0]
    assert scores(choice_network.as_fit())[0] < previous_choice - 0.02
    assert scores(ddm_network.as_fit())[0] < previous_choice - 0.02
    assert scores(ddm_network.as_fit())[1] < scores(ddm_network.intercept_fit)[1] - 0.05


def test_other_payoffs_raise_payoff_error(demo, choice_network):
    with pytest.raises(cd.PayoffError, match="no payoff term"):
        cd.simulate(choice_network.as_fit(), replace(demo.design, game=cd.Game(R=9, S=0, T=10, P=0)))


def test_training_on_one_round_raises(demo):
    with pytest.raises(ValueError, match="no timed decision that follows a known round"):
        train_players(demo.subset(demo.table["round"] == 1), CHOICES)


def test_choice_training_matches_prediction_across_supergames_and_timeouts(demo, choice_network, monkeypatch):
    table = demo.table.assign(supergame=(demo.table["round"] - 1) // 10)
    experiment, recorded = replace(demo, table=table, time_limit=8), {}

    def record_training_call(inputs, targets, recipe, *, mask, **_):
        recorded["outputs"] = choice_network.network(inputs)[0][mask]
        return choice_network.network

    monkeypatch.setattr(players, "train", record_training_call)
    predicted = train_players(experiment, CHOICES).as_fit().predict(experiment)["p_cooperate"]
    is_scored = (table["round"] % 10 != 1) & (table["rt"] < 8)
    assert (table["rt"] >= 8).any()
    np.testing.assert_allclose(predicted[is_scored], softmax(recorded["outputs"], axis=-1)[:, 1], atol=1e-5)
