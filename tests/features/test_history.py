import math
from dataclasses import replace

import numpy as np
import pytest

import coopddm_lib as cd
from coopddm_lib.features import History, Now, Outcome


@pytest.fixture(scope="module")
def demo():
    return cd.load("demo")


def compute_expected_regressors(past, round, longest, experience):
    """The regressors from their definitions, for one player with 8 co-players in the Madrid game."""

    def compute_allocations(row):
        n = row.n_cooperating
        return (7 * (n + 1), 7 * (n + 1) + 10 * (8 - n)) if row.choice else (10 * n, 0)

    def compute_share(row, index):
        return (
            compute_allocations(row)[index] / sum(compute_allocations(row))
            if sum(compute_allocations(row))
            else 0
        )

    def compute_weighted_mean(values, keep):
        return np.average(values, weights=keep ** np.arange(len(values))[::-1])

    last, choices, rts = past[-1], np.array([row.choice for row in past]), np.array([row.rt for row in past])
    own, others = compute_allocations(last)
    weights = 0.95 ** np.arange(len(past))[::-1]
    habit = math.log((weights @ choices + 0.5) / (weights @ (1 - choices) + 0.5))
    matches_last_choice = np.append(
        0.5, choices[:-1] == last.choice
    )  # The first choice counts half after each kind.
    return {
        "last_rt": last.rt / longest,
        "last_choice": last.choice,
        "last_share": last.n_cooperating / 8,
        "own_allocation": compute_share(last, 0),
        "relative_allocation": ((math.degrees(math.atan(others / own)) if own else 0) - 45) / 45,
        "self_memory": np.mean([compute_share(row, 0) for row in past[-5:]]),
        "others_memory": np.mean([compute_share(row, 1) for row in past[-5:]]),
        "clock": round / 30,
        "experience": (experience + round) / 30,
        "novelty": 1 / round,
        "inexperience": 1 / (experience + round),
        "opening": 0,
        "choice_before_last": choices[-2] if len(past) > 1 else 0.5,
        "climate": compute_weighted_mean([row.n_cooperating / 8 for row in past], 0.7),
        "habit": habit,
        "conviction": abs(habit),
        "never_cooperated": 0 if choices.any() else math.log(1 + len(past)),
        "routine": math.log((matches_last_choice @ choices + 1) / (matches_last_choice @ (1 - choices) + 1)),
        "pace": compute_weighted_mean(np.log(rts), 0.9),
        "recent_pace": compute_weighted_mean(np.log(rts), 0.5),
        "quick_pace": math.log(compute_weighted_mean(rts**-2, 0.9) ** -0.5),
    }


def test_every_regressor_against_its_definition(demo):
    values = cd.features.compute(replace(demo, experience=12))
    for player in 0, 17, 63:
        rows = list(demo.table[demo.table["player"] == player].itertuples())
        assert values.loc[rows[0].Index].isna().all()
        for index, row in enumerate(rows[1:], start=1):
            expected = compute_expected_regressors(rows[:index], row.round, demo.table["rt"].max(), 12)
            assert values.loc[row.Index].to_dict() == pytest.approx(expected)


def test_row_order_does_not_matter(demo):
    order = np.random.default_rng(0).permutation(len(demo.table))
    shuffled = cd.features.compute(replace(demo, table=demo.table.iloc[order]))
    np.testing.assert_array_equal(shuffled, cd.features.compute(demo).iloc[order])


def test_gaps_and_missing_times(demo):
    table = demo.table.query("player == 0 and round != 5")
    experiment = replace(demo, table=table.assign(rt=table["rt"].mask(table["round"] == 10)))
    values = cd.features.compute(experiment, ["last_rt"], cd.published().scales).set_index(
        table["round"].to_numpy()
    )
    assert values.index[values["last_rt"].isna()].tolist() == [1, 6]
    assert values.loc[11, "last_rt"] == 30 / 29.74


def test_custom_regressor(demo):
    streak = cd.Regressor("streak", lambda streak, last: (streak + 1) * last.choice)
    table = demo.table.head(6).assign(choice=[1, 1, 0, 1, 1, 1])
    assert cd.features.compute(replace(demo, table=table), [streak])["streak"][1:].tolist() == [1, 2, 0, 1, 2]


def test_a_misspelled_regressor(demo):
    with pytest.raises(ValueError, match="Did you mean 'last_choice'"):
        cd.features.compute(demo, ["lastchoice"])


def test_supergame_resets_all_but_persistent_memories(build_table):
    game, table = cd.Game(3, 0, 5, 1), build_table().query("round != 6")
    experiment = cd.Experiment(table.assign(supergame=table["round"] > 6), game)
    values, rounds = cd.features.compute(experiment), experiment.table["round"]
    assert experiment.complete[rounds > 1].all() and np.isfinite(values[rounds > 1]).all(axis=None)
    np.testing.assert_array_equal(values["opening"][rounds > 1], rounds[rounds > 1] == 7)

    persistent = ["habit", "conviction", "never_cooperated", "last_rt", "pace", "recent_pace", "quick_pace"]
    resetting = [name for name, regressor in cd.features.BUILT_IN.items() if regressor.has_memory]
    resetting = [name for name in resetting if name not in persistent]
    assert {"last_share", "self_memory", "climate"} <= set(resetting) and "clock" not in resetting
    assert (values.loc[rounds == 7, resetting].nunique() == 1).all()
    second_alone = cd.features.compute(cd.Experiment(table.query("round > 6"), game), resetting)
    np.testing.assert_array_equal(values.loc[rounds > 7, resetting], second_alone.dropna())
    uninterrupted = cd.Experiment(table.assign(round=table["round"] - (table["round"] > 6)), game)
    np.testing.assert_array_equal(values[persistent], cd.features.compute(uninterrupted, persistent))


def test_opening_without_any_known_round_has_no_regressors(build_table):
    table = build_table().assign(supergame=lambda rows: rows["round"] > 1)
    experiment = cd.Experiment(
        table.assign(choice=table["choice"].mask(table.index == 0)), cd.Game(3, 0, 5, 1)
    )
    assert experiment.follows[table["round"] == 2].tolist() == [False, *[True] * 7]


def rotate_memory(memory, last):
    return last.choice, memory[2], memory[0], memory[1]


def accumulate_in_place(memory, last):
    memory += last.choice
    return memory


@pytest.mark.parametrize("players", [slice(None), slice(0, 2), np.arange(2)])
def test_updates_may_permute_or_modify_their_memory(players):
    regressors = [
        cd.Regressor(
            "rotated", rotate_memory, (2.0, 3.0, 4.0, 5.0), lambda memory, _: 10 ** np.arange(4) @ memory
        ),
        cd.Regressor("total", accumulate_in_place, persistent=True),
        cd.Regressor("doubled", accumulate_in_place, read=lambda total, _: 2 * total, persistent=True),
        cd.Regressor("offset", accumulate_in_place, 10.0, persistent=True),
        cd.Regressor("resetting", accumulate_in_place),
    ]
    history, ones, context = History(regressors, 2), np.ones(2), (cd.Game(3, 0, 5, 1), cd.published().scales)
    now = Now(2, ones, 2, ones, *context)
    history.update(Outcome(np.array([1.0, 0.0]), ones, ones, ones, *context), players)
    assert history.read(now, players).tolist() == [[3241, 3240], [1, 0], [2, 0], [11, 10], [1, 0]]
    history.start_supergame(np.array([0]))
    assert history.read(now, players).tolist() == [[5432, 3240], [1, 0], [2, 0], [11, 10], [0, 0]]


@pytest.mark.parametrize("rounds", [1, 3])
def test_window_mean_matches_a_rolling_mean(demo, rounds):
    regressor = cd.features.window_mean("mean", lambda last: last.choice, rounds)
    choices = demo.table.groupby("player")["choice"]
    expected = choices.transform(lambda choice: choice.rolling(rounds, min_periods=1).mean().shift())
    np.testing.assert_allclose(cd.features.compute(demo, [regressor])["mean"], expected)


def test_an_empty_window_raises():
    with pytest.raises(ValueError, match="rounds"):
        cd.features.window_mean("mean", lambda last: last.choice, 0)
