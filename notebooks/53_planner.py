# %% [markdown]
# # Designing an intervention
#
# You run a community and have some money to spend on its cooperation. You can pay, fine, hurry, reshuffle,
# or hire good examples. What should you do, and how sure can you be? The DDM paper
# ([Alvarez-Zuzek et al., 2025](#cite-alvarez2025)) ends by imagining a *social planner* that answers this from a model.
#
# Here we build one on the *cross-study model*, whose forecasts are
# [tested on studies that it has not seen](64_unseen_game.ipynb). You will sort the levers by their evidence, search for
# the best plan within a budget, and compare the advice with that of the paper's model. Read
# [co-players](31_coplayers.ipynb), [payoffs](32_payoffs.ipynb) and [time pressure](33_time_pressure.ipynb) first.
# Allow an hour.

# %%
from dataclasses import replace
from typing import Literal

import altair as alt
import numpy as np
import pandas as pd
from scipy.special import logit

import coopddm_lib as cd
from coopddm_lib.planning import Costs, Plan, Society, incentives, score, search

# %% tags=["parameters"]
objective: Literal["cooperation", "welfare"] = "cooperation"  # what to maximise
budget = 3.0  # points to spend per person and round
other_budgets = [0.5, 1.5, 10.0]  # that trace the frontier
groups = 4  # in the community
group_size = 8  # players in each, planted ones included
rounds = 30  # length of the game
phases = 3  # equal parts of the game, each with its own policy
amounts = [0.5, 1.0, 1.5, 4.0]  # rewards and fines on offer, in points per co-player
deadlines = [5.0, 4.0, 3.0]  # on offer to the paper's model alone, in seconds
reshuffles = [10, 5, 1]  # on offer: rounds between draws of new groups
planted = [1, 2]  # on offer: hired cooperators in each group
reward_price = 1.0  # points that it costs to pay out one
punishment_price = 0.33  # points that it costs to take one away
deadline_price = 6.0  # points per decision for a deadline of 1 s; d seconds cost 1/d of it
reshuffle_price = 5.0  # points per person and reshuffle
wage = 25.0  # points per hired cooperator and round
search_runs = 25  # simulated communities per plan, while searching
fresh_runs = 100  # and when scoring the winners
seed = 0  # of the search; the fresh scores use the next one
scheduler: str | None = None  # address of a Dask scheduler; None uses this machine

# %% [markdown]
# ## What a plan costs
#
# A `Plan` sets five levers:
#
# - a **reward**, the points added to a cooperator's gain from each co-player;
# - a **punishment**, or fine, the points taken from a defector's;
# - a **deadline**, in seconds;
# - a **reshuffle**, the number of rounds between draws of new groups;
# - **planted** cooperators, the number of hired players in each group, who always cooperate.
#
# The first four can change from one *phase*, or equal part, of the game to the next, and 0 switches a lever off. So
# "deadline 0/4/0" allows four seconds in the middle third, and unlimited time otherwise. Our community is new to
# the game and plays for Madrid's payoffs, like the people in Experiment 1 of
# [Grujić et al. (2010)](#cite-grujic2010).
#
# No experiment tells us what a lever costs, so **the prices above are assumptions**, and yours to change.
# Rewards and fines are charged on each point that changes hands. Their cost therefore depends on what
# people do: a reward gets dearer as it works, and a fine cheaper.

# %%
train = cd.page.load("madrid-exp1")
game = train.game
costs = Costs(reward_price, punishment_price, deadline_price, reshuffle_price, wage)
society = Society(game, groups, group_size, rounds, costs=costs)
agents = cd.forecasting.build_agents(society.design(Plan()), seed=seed)

# %% [markdown]
# `agents` holds the cross-study model. Each of its draws is a population that a new study might recruit.
#
# We keep two scores, each as a gain over doing nothing. **Cooperation** is the mean probability that the
# people cooperate, leaving out anyone we hired. **Welfare** is what they take home less what we spend, per
# person and round. A reward moves points from us to them, while a fine destroys points.

# %%
single_lever_plans = [
    Plan(reward=1),
    Plan(punishment=1),
    Plan(reshuffle=min(reshuffles)),
    Plan(planted=max(planted)),
]
single_lever_scores = score(
    agents, society, single_lever_plans, fresh_runs, seed, scheduler
)


# %% tags=["hide-input"]
def format_estimate(row, name):
    """Format the column ``name`` of ``row``, followed by its interval."""
    digits = 3 if name == "cooperation" else 1
    values = row[[name, f"{name}_low", f"{name}_high"]]
    return "{:+.{n}f} ({:+.{n}f} to {:+.{n}f})".format(*values, n=digits)


def format_scores(scores):
    """Format the plan, cost and objectives of each row of ``scores``."""
    formatted = pd.DataFrame(
        {"plan": scores["plan"].map(str), "cost": scores["cost"].round(2)}
    )
    for name in "cooperation", "welfare":
        formatted[name] = scores.apply(format_estimate, axis=1, name=name)
    return formatted


cd.page.table(
    format_scores(single_lever_scores).assign(
        extrapolated=single_lever_scores["extrapolated"].replace("", None)
    ),
    caption="Four levers, simulated under the cross-study model, with 95% predictive intervals. The last column "
    "names any rule that lies outside the range of the model's evidence.",
)

# %% [markdown]
# The reward and the fine gain the same cooperation. The model sees payoffs only through ratios of their differences,
# such as the **cooperation index** $(R - P)/(T - S)$. Both levers change those equally, so any choice between them comes
# from the prices and the objective.
#
# These are **predictive intervals**: they say what one new study might find. They add up the uncertainty of the
# coefficients, the differences between studies, and the differences between treatments of one study that the rules do
# not explain. They widen further for a rule outside the evidence. More runs will not make them narrow.
#
# ## Which levers do the data identify?
#
# A simulator returns a number for any lever. Data *identify* a lever's effect only if that lever varied in them, so
# before we search we ask where each number comes from.

# %%
if cd.page.practice():
    treatments = incentives.stand_in()
else:
    treatments = cd.page.cached(incentives.treatments)
treatments = treatments.replace({"study": incentives.STUDY_NAMES})

# %% tags=["hide-input"]
min_cooperating, max_cooperating = train.table["n_cooperating"].quantile([0.025, 0.975])
cd.page.say(
    f"- **Reward and punishment: evidence from pairs.** The {len(treatments)} two-player treatments collated by "
    f"[Nay and Vorobeychik (2016)](#cite-nay2016) have cooperation indices from {treatments['r1'].min():.2f} to "
    f"{treatments['r1'].max():.2f}. Our game starts at {incentives.indices(game)[0]:.2f}, so every incentive is an "
    "extrapolation, and from pairs to groups as well. Past an index of 1 the model refuses. It also "
    "treats an incentive as a mere change of payoffs, although people might resent a fine.\n"
    "- **Reshuffling: evidence from pairs and one group experiment.** The time with one partner varies between the "
    "two-player treatments, and [Madrid's control phase](63_reshuffling.ipynb) reshuffled groups in every round. No "
    "group in the evidence was reshuffled only now and then, so the model interpolates.\n"
    "- **Planted cooperators: observational evidence.** The response to co-players' moves is measured in every "
    f"study. In 95% of Experiment 1's decisions, {min_cooperating:g} to {max_cooperating:g} of the "
    f"{train.table['n_coplayers'].max()} neighbours cooperated. But those moves were not assigned, and people might "
    "treat a known hired player differently.\n"
    "- **Deadline: no evidence of a gain.** No treatment behind the cross-study model had one. A DDM gains from it "
    "by assuming that hurried choices [move towards a coin toss](33_time_pressure.ipynb). The randomised experiment of "
    "[Dewey et al. (2024)](#cite-dewey2024) is [too small to judge such a gain](61_time_pressure_test.ipynb). We leave it off the menu.\n"
    "- **Timing: no evidence.** The model takes people to answer each round's payoffs at once, and to resent nothing "
    "when an incentive stops. A schedule's advantage over a fixed policy rests on that assumption."
)

# %% [markdown]
# ## Searching
#
# There are far too many schedules to simulate them all, so `search` uses a *surrogate model*:
#
# 1. Simulate each option alone, in each phase.
# 2. Regress cost and gain on the options used, as if their effects added up.
# 3. For each budget, simulate the untried plan that this regression favours, and repeat from step 2.
#
# Every plan meets the same random numbers, and the winner is the best *simulated* plan within the budget.

# %%
menu = {
    "reward": amounts,
    "punishment": amounts,
    "reshuffle": reshuffles,
    "planted": planted,
}
budgets = sorted({budget, *other_budgets})
search_settings = {
    "phases": phases,
    "runs": search_runs,
    "seed": seed,
    "scheduler": scheduler,
}
advice = cd.page.cached(
    search, agents, society, budgets, objective, menu=menu, **search_settings
)


# %% tags=["hide-input"]
def describe_search(advice):
    """Return Markdown with the number of simulated plans and the reasons for each exclusion."""
    reasons = pd.Series(list(advice.left_out), advice.left_out.values()).groupby(level=0)
    return (
        f"The search simulated {len(advice.tried)} of {advice.possible:,} plans. "
        + " ".join(
            f"It left out {' and '.join(f'*{option}*' for option in options)}, because {reason}."
            for reason, options in reasons
        )
    )


cd.page.say(describe_search(advice))

# %% [markdown]
# The best of many noisy scores is biased upwards, which is called the **winner's curse**. So we score the winners
# again on a **fresh seed**, beside the fixed policies, which use one lever for the whole game.


# %%
def rescore_plans(fit, advice, menu):
    """Score the winners of ``advice`` and the fixed policies of ``menu`` on a fresh seed."""
    rows = [("searched", limit, plan) for limit, plan in advice.best.items()]
    for lever, values in menu.items():
        fixed_plans = [
            Plan(**{lever: value}) for value in values if lever not in advice.left_out
        ]
        rows += [
            (lever, np.nan, plan)
            for plan in fixed_plans
            if str(plan) not in advice.left_out
        ]
    kinds, limits, plans = zip(*rows, strict=True)
    scores = cd.page.cached(score, fit, society, plans, fresh_runs, seed + 1, scheduler)
    return scores.assign(kind=kinds, budget=limits)


scores = rescore_plans(agents, advice, menu)

# %% tags=["hide-input"]
CROSS_STUDY, PAPER = "Cross-study model", "The paper's model"
unit = {"cooperation": "probability", "welfare": "points"}[objective]
cd.page.figure(
    cd.charts.scenarios.frontier(
        scores.assign(model=CROSS_STUDY), objective, y=f"Gain in {objective} ({unit})"
    ),
    caption="The simulated cost-benefit frontier, on a fresh seed. The line joins the best plan found for each "
    "budget, and the points are fixed policies. The band and the bars are 95% predictive intervals. Point at a mark "
    "to see its plan.",
    alt="Gain against cost for searched plans and fixed policies, under the cross-study model.",
)

# %% [markdown]
# Up and to the left is better. Look for where the line flattens, since money spent beyond that point buys little, and
# for any fixed policy that lies on the line, since there the search has added nothing. Then compare those differences
# with the height of the band. In the table, an option that does nothing can slip into a winner by chance.


# %% tags=["hide-input"]
def show_winners(scores, caption):
    """Show each distinct winner of ``scores`` at the lowest budget that selects it."""
    winners = scores.query("kind == 'searched'").drop_duplicates("plan")
    cd.page.table(format_scores(winners).set_index(winners["budget"]), caption=caption)


def select_plans(scores):
    """Return the rows of the winner and of the best fixed policy within ``budget``."""
    fixed_scores = scores.query("kind != 'searched' and cost <= @budget")
    empty_plan = pd.Series({"plan": Plan(), objective: 0.0})
    candidates = [empty_plan, *(row for _, row in fixed_scores.iterrows())]
    winner = scores.set_index("budget").loc[budget]
    return winner, max(candidates, key=lambda row: row[objective])


show_winners(
    scores,
    "Each new winner as the budget grows, with its simulated scores on a fresh seed. A budget limits the mean cost "
    "in the search, so a fresh cost can pass it.",
)
winner, best_fixed = select_plans(scores)
search_score = advice.tried.set_index("plan").at[winner["plan"], objective]
includes_zero = winner[f"{objective}_low"] <= 0 <= winner[f"{objective}_high"]
cd.page.say(
    f"**The advice.** With {budget:g} points to spend on {objective}, choose *{winner['plan']}*. Expect a gain of "
    f"{format_estimate(winner, objective)}, where the search saw {search_score:+.3f}. That interval "
    + (
        "includes zero, so a new study could find no gain. "
        if includes_zero
        else "excludes zero. "
    )
    + f"The cost depends on the people too, and may be anywhere from {winner['cost_low']:.1f} to "
    f"{winner['cost_high']:.1f}. The best fixed policy within the budget, *{best_fixed['plan']}*, gains "
    f"{best_fixed[objective]:+.3f}."
    + (
        f" The advice lies outside the evidence in its {winner['extrapolated']}, so test it before you rely on it."
        if winner["extrapolated"]
        else ""
    )
)

# %% [markdown]
# ## What the paper's model would advise
#
# A search goes wherever its model is most optimistic, and the paper's model has a flaw for it to find. A fine makes
# allocations negative, which they never were in Madrid. There the angle of Eq. 11
# [depends on the branch of the arctangent](32_payoffs.ipynb), on which the data are silent. We fit that model to
# Experiment 1, and simulate the largest fine under each reading of the equation.

# %%
paper_fit = cd.page.fit(train, model="paper", lapse=0, draws=500, seed=1)
fits_by_reading = {
    name: paper_fit.with_regressors(*regressors)
    for name, regressors in cd.features.EQ11_READINGS.items()
}
fine_designs = {fine: society.design(Plan(punishment=fine)) for fine in (0, max(amounts))}
comparison = cd.compare(
    fits_by_reading, fine_designs, search_runs, seed, scheduler=scheduler
)

# %% tags=["hide-input"]
fine_effects = comparison.means(first=1, minus=0).xs(max(amounts), level="scenario")
cd.page.table(
    fine_effects.rename_axis("reading"),
    caption=f"The simulated gain in cooperation from a fine of {max(amounts):g} under the paper's model, with 95% "
    "posterior intervals. All three readings fit Experiment 1 identically.",
)

# %% [markdown]
# Whatever separates those rows is a convention of arithmetic. So `search` leaves out any fine that makes an allocation
# negative, and `score` uses the floored reading. We give the paper's model the rest of our menu, and its own deadlines.

# %%
paper_menu = menu | {"deadline": deadlines}
paper_advice = cd.page.cached(
    search, paper_fit, society, budgets, objective, menu=paper_menu, **search_settings
)
paper_scores = rescore_plans(paper_fit, paper_advice, paper_menu)

# %% tags=["hide-input"]
cd.page.say(describe_search(paper_advice))
show_winners(
    paper_scores,
    "The winners under the paper's model, simulated on a fresh seed, with 95% posterior intervals.",
)
paper_winner, paper_best_fixed = select_plans(paper_scores)
cd.page.say(
    f"For {budget:g} points the paper's model advises *{paper_winner['plan']}*, and promises "
    f"{format_estimate(paper_winner, objective)}. That interval holds the uncertainty of one experiment's "
    "coefficients, and no doubt about the mechanism or about other people. The range rule acted on at most "
    f"{paper_scores['adjusted'].max():.2%} of the decisions under any of its plans."
)
cd.page.claim(
    "beyond.planner",
    f"The simulated gain in {objective} from the planner's best plan, against the best fixed "
    f"policy, for {budget:g} points per person and round at assumed prices.",
    ours=f"{format_estimate(winner, objective)} against {best_fixed[objective]:+.3f} under the cross-study model; "
    f"{paper_winner[objective]:+.3f} against {paper_best_fixed[objective]:+.3f} under the paper's model",
    kind="measurement",
)

# %% [markdown]
# To see why the advice differs, apply the same levers under both models.

# %% tags=["hide-input"]
column_names = {"cooperation": "mean", "cooperation_low": "low", "cooperation_high": "high"}
scores_by_model = {
    CROSS_STUDY: single_lever_scores,
    PAPER: score(paper_fit, society, single_lever_plans, fresh_runs, seed, scheduler),
}
lever_effects = {
    name: rows.set_index(rows["plan"].map(str))[list(column_names)].rename(
        columns=column_names
    )
    for name, rows in scores_by_model.items()
}
cd.page.figure(
    cd.charts.estimates.intervals(lever_effects, title="Gain in cooperation"),
    caption="The simulated effect of four levers, with 95% intervals: predictive for the cross-study model, and "
    "posterior for the paper's.",
    alt="Intervals for the effects of a reward, a fine, reshuffling and planted cooperators, under two models.",
)
cross_study_effect, paper_effect = (
    rows.loc[f"reshuffle {min(reshuffles)}"] for rows in lever_effects.values()
)
cd.page.claim(
    "beyond.planner.reshuffling",
    "The paper's model and the cross-study model disagree about what reshuffling does to cooperation.",
    ours=f"{paper_effect['mean']:+.3f} under the paper's model, "
    + "{mean:+.3f} ({low:+.3f} to {high:+.3f}) under the cross-study model".format(
        **cross_study_effect
    ),
    holds=bool(
        paper_effect["low"] > cross_study_effect["high"]
        or cross_study_effect["low"] > paper_effect["high"]
    ),
)

# %% [markdown]
# Look at reshuffling first. The paper's agents gain from it because their group clock restarts, an assumption that
# [Madrid's control phase tests](63_reshuffling.ipynb). Then compare the widths: the narrower interval belongs to the
# model that has seen less.
#
# ## What payoffs do to people
#
# The effect of incentives comes from pairs, so we look at that evidence directly, with a regression and no agents.
# [Nay and Vorobeychik (2016)](#cite-nay2016) describe each of their two-player games by two ratios, which ignore the
# payoffs' unit and zero. The first is the cooperation index:
#
# $$
# r_1 = \frac{R - P}{T - S}, \qquad r_2 = \frac{R - S}{T - S}
# $$
#
# A reward of $\lambda$ raises both, and a fine of $\lambda$ raises them by exactly as much. This estimate
# therefore speaks of incentives in general, and cannot rank rewards against fines.

# %%
payoff_effect = incentives.payoff_effect(treatments)

# %% tags=["hide-input"]
points = treatments.assign(share=treatments["cooperated"] / treatments["decisions"])
chart = (
    alt.Chart(points[["study", "r1", "r2", "delta", "decisions", "share"]].round(3))
    .mark_point(size=70, opacity=0.9)
    .encode(
        alt.X("r1:Q").title("r₁, the gain from mutual cooperation"),
        alt.Y("share:Q").title("Share of cooperative choices").scale(domain=[0, 1]),
        alt.Color("study:N").title("Study").legend(columns=2),
        tooltip=["study", "r1", "r2", "delta", "decisions", "share"],
    )
)
cd.page.figure(
    chart,
    caption=f"All {treatments['decisions'].sum():,} decisions, as a point for each of the "
    f"{len(treatments)} treatments. Follow one study's colour "
    "from left to right.",
    alt="Cooperation in each treatment against the normalised gain from cooperating.",
)

# %% [markdown]
# Studies differ in much besides payoffs, so `payoff_effect` compares treatments *within* a study. It regresses
# each treatment's log odds of cooperating on $r_1$, $r_2$ and the study. It also allows for the probability that
# the game continues, whether its end is known, noise in the moves, and risk in the payoffs. Payoffs were assigned
# to whole treatments, so those are our sample, however many decisions each holds. The intervals come from
# leaving out one treatment at a time, which with so few errs on the wide side.
#
# Now we can ask what one point of incentive does, and put the same question to the agents of
# [the paper's Fig. 7](32_payoffs.ipynb#a-sweep).

# %%
observed_effects = {
    "Harsher game, +1": payoff_effect.between(game.rewarded(-2), game.rewarded(-1)),
    "Reward 1": payoff_effect.between(game, game.rewarded(1)),
    "Punishment 1": payoff_effect.between(game, game.punished(1)),
}
observed_effects = pd.DataFrame(observed_effects.values(), index=list(observed_effects))

# %% tags=["hide-input"]
fig7_fit = replace(paper_fit, first_round=cd.published().first_round)
single_group = Society(game, groups=1, rounds=58, experience=47)
designs = {
    amount: replace(single_group.design(Plan()), game=game.rewarded(amount))
    for amount in (-2, -1, 0, 1)
}
designs["fine"] = single_group.design(Plan(punishment=1))
by_draw = cd.sweep(fig7_fit, designs, 125, seed, by_draw=True, scheduler=scheduler)
log_odds = logit(
    by_draw.groupby(["draw", "scenario"], sort=False)["cooperation"].mean().unstack()
)
differences = [
    log_odds[after] - log_odds[before] for before, after in [(-2, -1), (0, 1), (0, "fine")]
]
simulated_effects = (
    pd.DataFrame(differences, index=observed_effects.index)
    .agg(["mean", "std"], axis=1)
    .rename(columns={"std": "sd"})
)
cd.page.figure(
    cd.charts.estimates.intervals(
        {
            "People, in pairs": observed_effects,
            "Agents of Fig. 7, simulated": simulated_effects,
        },
        title="Change in the log odds of cooperating",
    ),
    caption="One point of incentive, with 95% intervals. The first row starts from a game in "
    "which cooperators get two points less than in Madrid, and the others from Madrid's.",
    alt="The effect of one point of incentive on people and on the paper's model.",
)

# %% tags=["hide-input"]
in_range_effect = observed_effects.iloc[0]
observed_reward = observed_effects.loc["Reward 1"]
simulated_reward = simulated_effects.loc["Reward 1"]
cd.page.say(
    f"The treatments have $r_1$ from {treatments['r1'].min():.2f} to {treatments['r1'].max():.2f}. "
    f"The harsher game goes from {incentives.indices(game.rewarded(-2))[0]:.2f} to "
    f"{incentives.indices(game.rewarded(-1))[0]:.2f}, and there the estimate needs no "
    f"extrapolation. Madrid is at {incentives.indices(game)[0]:.2f}, and one point of reward takes it "
    f"to {incentives.indices(game.rewarded(1))[0]:.2f}, where it pays to cooperate with a defector. So the "
    "other two rows extend the fitted line, and we stop there instead of following Fig. 7 to four "
    f"points. On that line, a reward of one point multiplies the odds of cooperating by "
    f"{np.exp(observed_reward['mean']):.2f}. In the paper's model it multiplies them by "
    f"{np.exp(simulated_reward['mean']):.2f}."
)
cd.page.claim(
    "beyond.payoff_effect",
    "In two-player experiments, better payoffs for cooperating raise its log odds (one point, "
    "within the range of the treatments).",
    ours="{mean:+.2f} ({low:+.2f} to {high:+.2f})".format(**in_range_effect),
    holds=bool(in_range_effect["low"] > 0),
)
cd.page.claim(
    "beyond.payoff_effect.fig7",
    "Extended to Madrid's payoffs, people's response to a reward of one point is larger than "
    "that of the paper's model, in log odds.",
    ours="people {mean:+.2f} ({low:+.2f} to {high:+.2f}), ".format(**observed_reward)
    + f"model {simulated_reward['mean']:+.2f}",
    holds=bool(
        observed_reward["low"] > simulated_reward["mean"] + 1.96 * simulated_reward["sd"]
    ),
)

# %% [markdown]
# People read the payoffs before their first move, whereas the paper's agents feel an incentive only through last
# round's allocations. But pairs are not groups of eight: a partner can be repaid in kind, which a crowd cannot, so the
# size need not carry over. And the cross-study model learned from these same treatments, so this figure shows its
# evidence and is no independent test of it.
#
# ## What we left out
#
# - **Adaptive plans**, which react to how the game is going, and **sorting** people into groups by their past.
#   Both would rest on how people respond to being watched and judged, which these data never show.
# - **Planting by phase.** Someone would have to leave a group and later return, and neither model has seen that.
#
# ## Summary
#
# - A planner needs prices, an objective and a model. Each is an assumption, and each can change the advice.
# - Offer a lever only if it varied in the data, and keep the search out of regions where the model is arbitrary.
# - Choose on one seed and score on another.
# - Report a predictive interval. A posterior interval from one experiment leaves out how studies differ.
# - Forecasts of whole experiments have been tested, but no plan from this search has. Treat the winner as the next
#   experiment to run. [Your own experiment](54_own_experiment.ipynb) shows how to analyse it.

# %% [markdown] tags=["book-only"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise: Another objective
#
# Search for welfare with the largest budget and a single phase. Predict first which levers will take the money.
# Does each earn its cost by changing anyone's mind?

# %% [markdown] tags=["solution"]
# **Solution.** A fine destroys points, so it starts at a disadvantage against a reward. A planted cooperator gives
# every co-player seven points or more in each round, whatever they do. If the wage is below that sum, hiring raises
# welfare by arithmetic alone.

# %% tags=["solution"]
max_budget = max(budgets)
welfare_advice = search(
    agents, society, [max_budget], "welfare", menu=menu, phases=1, seed=seed
)
welfare_scores = score(
    agents, society, [welfare_advice.best[max_budget]], fresh_runs, seed + 1
)
cd.page.table(format_scores(welfare_scores), caption="The simulated best plan for welfare.")

# %% [markdown] tags=["exercise"]
# ### Exercise: Taking the other advice
#
# Suppose that the cross-study model is right, and you follow the paper's model. Keep the reshuffling and planting of
# its plan, which the cross-study model can always score, and compare the result with our own plan.

# %% [markdown] tags=["solution"]
# **Solution.** Look at the cost as well as the gain. A lever that works under one model alone is a bet on that
# model, and the difference in welfare is the stake.

# %% tags=["solution"]
transferred_plan = replace(paper_advice.best[budget], reward=0, punishment=0, deadline=0)
compared_plans = [transferred_plan, advice.best[budget]]
cd.page.table(
    format_scores(score(agents, society, compared_plans, fresh_runs, seed + 1)),
    caption="The transferred plan and our own, both simulated under the cross-study model.",
)

# %% [markdown] tags=["exercise"]
# ### Exercise: One study at a time
#
# Does the payoff effect rest on a single study? Estimate it again with each study left out in turn.

# %% [markdown] tags=["solution"]
# **Solution.** A study matters only if it varied the payoffs, and leaving out one that varied them widely costs
# precision. See whether the sign ever changes.

# %% tags=["solution"]
effects_by_excluded_study = {}
for study in treatments["study"].unique():
    subset_effect = incentives.payoff_effect(treatments[treatments["study"] != study])
    effects_by_excluded_study[study] = subset_effect.between(
        game.rewarded(-2), game.rewarded(-1)
    )
cd.page.table(
    pd.DataFrame(
        effects_by_excluded_study.values(),
        pd.Index(effects_by_excluded_study, name="left out"),
    ),
    caption="The effect of one point in the harsher game, in log odds.",
    digits=2,
)
