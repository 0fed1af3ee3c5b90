from dataclasses import replace

import numpy as np
import pytest

import coopddm_lib as cd

MODELS = {"null": cd.Model(z=0.5), "treatment": cd.Model(v="treated", z=0.5)}


def sample_experiment(demo, effect):
    rng, players = np.random.default_rng(0), demo.table["player"]
    log_odds = effect * (players % 2) + rng.normal(0, 0.6, 64)[players]
    choice, rt = cd.ddm.sample(v=log_odds / 2, a=2, z=0.5, t0=0.4, seed=rng)
    return replace(demo, table=demo.table.assign(treated=players % 2, choice=choice, rt=rt))


def test_held_out_players_reveal_a_between_player_effect(demo):
    scores = cd.cross_validate_models(MODELS, sample_experiment(demo, 1.2), by="player", folds=4)
    assert scores.index.tolist() == ["treatment", "null"]
    assert scores.loc["null", "high"] < 0 and scores.loc["treatment", "difference"] == 0
    assert (scores["decisions"] == 64 * 29).all()


def test_a_placebo_gets_no_credit_for_its_added_random_effect(demo):
    scores = cd.cross_validate_models(MODELS, sample_experiment(demo, 0), by="player", folds=4)
    assert scores.loc["treatment", "elpd"] - scores.loc["null", "elpd"] < 3


def test_too_few_clusters_are_an_error(demo):
    with pytest.raises(ValueError, match="by='player'"):
        cd.cross_validate_models({"default": "best"}, demo)


@pytest.mark.parametrize(("anticipation_count", "expected"), [(0, False), (1, True)])
def test_all_models_and_folds_treat_the_fastest_times_alike(demo, monkeypatch, anticipation_count, expected):
    experiment, is_censored = sample_experiment(demo, 0), []
    rt = experiment.table["rt"].to_numpy(copy=True)
    rt[1 : 1 + anticipation_count] = 0.1

    def record_fit(*args, **kwargs):
        fit = cd.fit(*args, **kwargs)
        is_censored.append(any("fastest times" in note for note in fit.notes))
        return fit

    monkeypatch.setattr("coopddm_lib.scoring.cross_validation.fit", record_fit)
    models = {"plain": cd.Model(), "variable delay": cd.Model(st0="1")}
    cd.cross_validate_models(
        models, replace(experiment, table=experiment.table.assign(rt=rt)), "player", folds=2
    )
    assert is_censored == [expected] * 4
