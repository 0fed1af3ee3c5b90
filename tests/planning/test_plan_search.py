from dataclasses import replace
from itertools import product

import pytest

import coopddm_lib as cd
from coopddm_lib.planning import Plan, Society, score, search

SOCIETY = Society(cd.Game(R=7, S=0, T=10, P=0), groups=2, rounds=8)
MENU = {"reward": (2, 4), "deadline": (5, 2), "planted": (1,)}
BUDGETS = [0, 1, 2.5, 5, 8, 12, 100]


@pytest.fixture(scope="module")
def exhaustive_scores():
    rewards, deadlines = (list(product([0, *MENU[lever]], repeat=2)) for lever in ("reward", "deadline"))
    plans = [
        Plan(reward, deadline=deadline, planted=planted)
        for reward, deadline, planted in product(rewards, deadlines, (0, 1))
    ]
    return score(cd.published(), SOCIETY, plans, runs=25)


@pytest.mark.parametrize("objective", ["cooperation", "welfare"])
def test_search_approximates_the_exhaustive_optimum(exhaustive_scores, objective):
    advice = search(cd.published(), SOCIETY, BUDGETS, objective, menu=MENU, phases=2)
    assert advice.possible == len(exhaustive_scores) > 2 * len(advice.tried)
    assert advice.best[0] == Plan()
    for budget, plan in advice.best.items():
        affordable = exhaustive_scores[exhaustive_scores["cost"] <= budget].set_index("plan")[objective]
        assert affordable[plan] >= 0.9 * affordable.max()


def test_payoff_levers_are_excluded_without_a_payoff_term():
    fit = cd.assumed(cd.Model(v="0", z="0", t0="0"), {"a: intercept": 1})
    advice = search(fit, SOCIETY, [3], menu=MENU, phases=1, runs=2)
    assert advice.left_out == {
        "reward": "the model has no payoff term",
        "punishment": "the model has no payoff term",
        "reshuffle": "it is not on the menu",
    }
    assert not any(plan.reward for plan in advice.tried["plan"])
    with pytest.raises(cd.PayoffError):
        score(fit, SOCIETY, [Plan(reward=(0, 1))])
    with pytest.raises(ValueError, match="No lever is left"):
        search(fit, SOCIETY, [3], menu={"reward": [1]})


def test_the_default_menu_offers_no_deadline_and_no_negative_allocation():
    advice = search(cd.published(), SOCIETY, [100], phases=1, runs=2)
    assert advice.left_out.keys() == {"deadline", "punishment"}
    assert "allocations negative" in advice.left_out["punishment"]
    assert not any(plan.punishment or plan.deadline for plan in advice.tried["plan"])


def test_fines_that_keep_allocations_nonnegative_are_searched():
    society = replace(SOCIETY, game=cd.Game(R=7, S=0, T=10, P=2))
    advice = search(cd.published(), society, [100], menu={"punishment": [2, 3]}, phases=1, runs=2)
    assert advice.tried["plan"].tolist() == [Plan(), Plan(punishment=2)]
    assert "allocations negative" in advice.left_out["punishment 3"]


def test_the_cross_study_search_stays_within_the_evidence():
    # The index (7 + x) / (10 - x) reaches 1 at a total incentive of x = 1.5.
    menu = {"reward": [0.5, 1, 2], "punishment": [1], "deadline": [3]}
    advice = search(cd.forecasting.build_agents(), SOCIETY, [100], menu=menu, phases=1)
    assert advice.left_out.keys() == {"reward 2", "deadline", "reshuffle", "planted"}
    assert advice.left_out["deadline"] == "the model has no response times"
    assert advice.best[100] == Plan(reward=0.5, punishment=1)
    assert max(plan.reward + plan.punishment for plan in advice.tried["plan"]) == 1.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": "unknown"}, "objective must be one of"),
        ({"budgets": [-1]}, "budget must be"),
        ({"menu": {"fine": [1], "rewards": [1]}}, "Each lever in menu must be one of"),
        ({"menu": {"deadline": [-3]}}, "deadline must be"),
        ({"phases": 0}, "phases must be"),
        ({"phases": 10**6}, "too many for 8 rounds"),
    ],
)
def test_invalid_search_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        search(cd.published(), SOCIETY, **{"budgets": [1]} | arguments)
