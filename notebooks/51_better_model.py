# %% [markdown]
# # A model that can play
#
# The DDM paper offers its model as a stand-in for people, on which to try policies without running an
# experiment. Yet its agents [cannot replay](24_earnings.ipynb) the very experiment that it was tested on. What
# are they missing, and can a DDM be given it?
#
# In this chapter you will declare models of your own, choose between them without touching the test data, fit
# one in which every player is different, and put it to the test. Read [the regressors](21_regressors.ipynb),
# [fitting](22_fitting.ipynb) and [earnings](24_earnings.ipynb) first. Allow 60 minutes.

# %% tags=["parameters"]
split_round = 27  # last round that a candidate sees before it predicts the rest
few_rounds = 10  # rounds from which the shrinkage example judges each player
runs = 50  # simulated games in each replay and predictive check
censored_share = 0.15  # of simulated decisions that a time limit cuts off
last_round: int | None = None  # cuts every experiment short, for a quick trial
approximate = False  # True skips NUTS in the main fits: quicker, with looser checks
seed = 1  # of the fits and simulations

# %%
import warnings
from dataclasses import replace

import altair as alt
import networkx as nx
import numpy as np
import pandas as pd

import coopddm_lib as cd

train = cd.page.load("madrid-exp1", last_round=last_round)
test = cd.page.load("madrid-exp2", last_round=last_round)

# %% [markdown]
# ## People differ
#
# A replay is a [closed loop](24_earnings.ipynb#let-the-model-play), or roll-out, that starts from a real
# experiment's first round. Let the paper's agents replay Experiment 1 of [Grujić et al. (2010)](#cite-grujic2010),
# the data that they were fitted to, and count how often each player cooperates.

# %%
published_replays = cd.simulate(cd.published(), train.design, runs=runs, seed=seed)

# %% tags=["hide-input"]
cd.page.figure(
    cd.charts.games.players(
        {"People": train.table, "The paper's agents": published_replays}, "share"
    ),
    caption=f"Each player's share of cooperative choices in Experiment 1, and in {runs} simulated replays.",
    alt="Histograms of cooperation shares: people range widely, and the paper's agents bunch together.",
)
published_scores = cd.scoring.replay_scores(published_replays, train)
cd.page.say(
    f"Compare the widths: an SD of {published_scores['people_share_sd']:.2f} for people and "
    f"{published_scores['share_sd']:.2f} for agents. Some people never cooperate, and a few nearly always do. The "
    "agents are copies of one average person with a short memory, so their differences average out. We will give "
    "them two things: a longer memory of their own behaviour, and a random effect for each player."
)

# %% [markdown]
# ## Declare a model
#
# A model is a formula for each DDM parameter. `+` adds a term, `:` multiplies two, and `x * y` means
# `x + y + x:y`. This one is a [moody conditional cooperator](12_experiment.ipynb#3-the-round-before), who answers
# the neighbours differently after cooperating than after defecting:

# %%
moody_model = cd.Model(v="last_choice * last_share", a="last_rt")
[str(term) for term in moody_model.terms]

# %% [markdown]
# The paper sets each parameter equal to its weighted sum, so nothing stops caution from going negative.
# We pass the sum $\eta$, the *linear predictor*, through a **link** function instead, so that every value is valid:
#
# $$
# a = e^{\eta_a}, \qquad v = \frac{\eta_v}{a}, \qquad z = \frac{1}{1 + e^{-\eta_z}}, \qquad t_0 = e^{\eta_{t_0}}.
# $$
#
# The link for $v$ does something more. From a midway start, Eq. 7 says that the log odds of cooperating are
# $v \cdot a$. So $\eta_v$ is a logistic regression for *what* is chosen, and $\eta_a$ sets *how slowly*. Under the
# paper's links, anything that slows a player also makes their choices more extreme.
#
# Next come regressors with a long memory. Each is a running summary of the player's own past, such as an
# **exponentially weighted mean**, in which a round counts for less the longer ago it was.

# %% tags=["hide-input"]
default_model = cd.MODELS["best"]
cd.page.table(
    pd.DataFrame(
        [(regressor.name, regressor.meaning) for regressor in default_model.used],
        columns=["Regressor", "Meaning"],
    ),
    caption="The regressors of the library's default model.",
)

# %% [markdown]
# `routine` deserves a word. Two people may both cooperate a third of the time, one in long spells and the other
# in single bursts. `habit` cannot tell them apart, but `routine` can: it asks what this player has tended to do
# *after the move that they have just made*. `never_cooperated` stands for a *type* of player: the longer someone has
# only defected, the likelier it is that they always will.
#
# Last, `by_player` gives each player $i$ a **random effect** on a parameter's linear predictor,
#
# $$
# \eta_i = \text{formula} + u_i, \qquad u_i \sim \mathrm{Normal}(0, \sigma),
# $$
#
# and estimates their SD $\sigma$ along with everything else. This is the *hierarchical* model that the paper
# names as future work. Players also differ in how they follow their neighbours, by a **random slope** that is
# correlated with their intercept, and the delay [varies between trials](14_full_model.ipynb) by `st0`. Here is the whole
# declaration:

# %% tags=["hide-input"]
rows = [
    (
        name,
        link,
        getattr(default_model, name),
        ", ".join(
            term.label
            for term in default_model.random_effects[0].terms
            if term.parameter == name
        ),
    )
    for name, link in default_model.links.items()
]
cd.page.table(
    pd.DataFrame(rows, columns=["Parameter", "Link", "Formula", "By player"]),
    caption='The default model, `cd.MODELS["best"]`.',
)

# %% [markdown]
# ## Choose without the test data
#
# Experiment 2 can judge a model only if it had no say in choosing it. So candidates compete inside Experiment 1,
# in three ways: they predict its later rounds from the earlier ones, they predict one half of the players from
# the other half, and they replay it. Predictions are scored by [log loss](23_accuracy.ipynb#who-will-cooperate), of
# the choice alone and of the choice with its time, and replays by the
# [KS distance](24_earnings.ipynb#the-papers-test) of their earnings and by how much their players differ. With
# `approximate=True` a fit skips NUTS and corrects a Laplace approximation, which is quick enough
# for this *model selection*.

# %%
candidates = {
    "The paper's": cd.MODELS["paper"],
    "Moody, with links": moody_model,
    "Long memory": replace(default_model, by_player=[]),
    "Long memory and random effects": default_model,
}


def fit_approximately(experiment, model):
    return cd.page.fit(experiment, model=model, approximate=True, draws=200, seed=seed)


def compute_held_out_losses(model, is_training):
    """Fit model to the is_training rows of train, and score the other rows, in nats."""
    fit = fit_approximately(train.subset(is_training), model)
    losses = cd.scoring.compute_decision_losses(fit, train)
    return losses[~is_training[losses.index]]


# %%
is_early = train.table["round"] <= split_round
is_odd_player = train.table["player"] % 2 == 1


def validate_model(model):
    later_round_losses = compute_held_out_losses(model, is_early)
    other_player_losses = pd.concat(
        compute_held_out_losses(model, mask) for mask in (is_odd_player, ~is_odd_player)
    )
    games = cd.simulate(fit_approximately(train, model), train.design, runs=runs, seed=seed)
    replay_scores = cd.scoring.replay_scores(games, train)
    return {
        "Later rounds: choice": later_round_losses["choice"].mean(),
        "Later rounds: with time": later_round_losses["joint"].mean(),
        "Other players: choice": other_player_losses["choice"].mean(),
        "Other players: with time": other_player_losses["joint"].mean(),
        "Replay: earnings KS": replay_scores["earnings_ks"],
        "Replay: SD of shares": replay_scores["share_sd"],
    }


# %% tags=["hide-input"]
validation_scores = pd.DataFrame(
    {name: validate_model(model) for name, model in candidates.items()}
)
cd.page.table(
    validation_scores,
    caption="Validation inside Experiment 1. Losses are in nats per decision. Lower is better, except that "
    f"the SD should match the people's {published_scores['people_share_sd']:.2f}.",
)
loss_reductions = (
    -validation_scores.loc[["Later rounds: with time", "Other players: with time"]]
    .mean()
    .diff()
)
cd.page.say(
    "Read along each row to see what each ingredient buys. We choose by the loss with time, which scores "
    "all that a DDM predicts, among models whose replay is sound. On that loss the long memory saves "
    f"{loss_reductions.iloc[2]:.3f} nats per decision, and random effects a further {loss_reductions.iloc[3]:.3f}. These "
    "can add only so much, because a long memory soon learns who a player is."
)

# %% [markdown]
# > **Note.** These four are landmarks from a search through about a hundred declarations, judged inside
# > Experiment 1 and, for the last terms, on [the small lattices](#other-games). Experiment 2 is a validation set even so,
# > not a fresh test. The outline of the model (these links, running means, player types, a variable delay) was drawn up
# > with it in view, and five earlier declarations were scored on it. One of them carried each player's memory over from
# > Experiment 1. It predicted later rounds better there and replayed them worse, and was dropped when its agents proved
# > too alike in Experiment 2 as well.
#
# The model has no payoff term and no clock for the time spent with one group. Experiment 1 has one payoff matrix
# and one set of neighbours, so it could not tell us what either does.
#
# ## Fit it
#
# This declaration is the default, so `cd.fit(train)` is all that it takes.

# %%
fit_options = {"approximate": True} if approximate else {}
fit = cd.page.fit(train, seed=seed, **fit_options)
summary = fit.summary()

# %% tags=["hide-input"]
if not approximate:
    cd.page.claim(
        "beyond.model.converged",
        f"How well the sampler does, with {len(fit.effects())} player effects.",
        ours=f"largest R-hat {summary['r_hat'].max():.3f}, at least {summary['ess_bulk'].min():,.0f} effective "
        f"draws, {int(fit.idata['sample_stats']['diverging'].sum())} divergences",
    )
cd.page.figure(
    cd.charts.estimates.intervals({"Our model": summary.drop("lapse")}),
    caption="Posterior means and 95% intervals, on each parameter's link scale.",
    alt="Interval plot of the coefficients for a, v, z, t0 and st0.",
)
cd.page.say(
    f"The lapse rate is {summary.loc['lapse', 'mean']:.1%}. Several regressors overlap, so read them in "
    "families. `last_share` and `climate` both describe the neighbours: opposite signs mean that players react "
    "to a *change* in their neighbours more than to the level. And a positive `habit:last_share` means that it "
    "is the habitual cooperators who answer kindness with kindness."
)

# %% [markdown]
# ### Shrinkage
#
# Why draw the random effects from one distribution, when we could fit each player alone? Try it on the simplest case,
# with a drift per player and only the first few rounds to go on.

# %%
early_experiment = train.subset(train.table["round"] <= few_rounds)
intercept_fit = fit_approximately(early_experiment, cd.Model(z="0", by_player=["v"]))
early_decisions = early_experiment.table.assign(
    pooled=intercept_fit.predict(early_experiment)["p_cooperate"]
)[early_experiment.complete]
player_shares = early_decisions.groupby("player").agg(
    alone=("choice", "mean"), pooled=("pooled", "mean")
)
player_shares["later"] = (
    train.table.query("round > @few_rounds").groupby("player")["choice"].mean()
)

# %% tags=["hide-input"]
stage_labels = {"alone": "Each player alone", "pooled": "Partly pooled"}
shrinkage_rows = (
    player_shares.reset_index()
    .melt("player", list(stage_labels), "stage", "share")
    .replace({"stage": stage_labels})
)
chart = alt.Chart(shrinkage_rows).mark_line(
    strokeWidth=1, opacity=0.35, point=alt.OverlayMarkDef(size=16)
)
cd.page.figure(
    chart.encode(
        alt.X("stage:N", title=None, sort=list(stage_labels.values())).scale(padding=0.25),
        alt.Y("share:Q", title="Probability of cooperating").scale(domain=[0, 1]),
        detail="player:N",
    ),
    caption=f"A line for each player, from their own share in rounds 2 to {few_rounds} to the model's estimate.",
    alt="Lines that start spread from 0 to 1 and converge towards the middle.",
)
forecast_rmse = (
    player_shares[list(stage_labels)]
    .sub(player_shares["later"], axis=0)
    .pow(2)
    .mean()
    .pow(0.5)
)
cd.page.say(
    "The extremes move most. Fitted alone, a player who has only ever defected would need a drift of minus "
    "infinity; the shared distribution says that such a run is partly chance. This pull is called **shrinkage**, "
    "or partial pooling. "
    f"As forecasts of each player's later share, the raw shares are off by {forecast_rmse['alone']:.2f} and the "
    f"pooled estimates by {forecast_rmse['pooled']:.2f} (root mean square)."
)

# %% [markdown]
# ### Is the fit any good?
#
# With hundreds of random effects, a good fit to the training data proves little. **Leave-one-out** cross-validation
# (LOO) estimates from the posterior draws how well each decision would be predicted had it been left out.

# %%
refit = cd.page.fit(train, model="paper", lapse=0, draws=500, seed=seed, **fit_options)
fits = {"The paper's model": refit, "Our model": fit}
with warnings.catch_warnings(action="ignore"):  # the table counts what ArviZ warns of
    loo = {name: model_fit.loo(train, draws=500) for name, model_fit in fits.items()}

# %% tags=["hide-input"]
rows = {
    name: {
        "Nats per decision": -result.elpd / result.n_data_points,
        "Effective parameters": round(result.p),
        "Unreliable points": int((result.pareto_k > result.good_k).sum()),
    }
    for name, result in loo.items()
}
cd.page.table(
    pd.DataFrame.from_dict(rows, orient="index"),
    caption="LOO on Experiment 1. Fewer nats is better.",
)
cd.page.say(
    f"Our model has {len(summary) + len(fit.effects())} parameters, but shrinkage leaves it the freedom of about "
    f"{loo['Our model'].p:.0f}. LOO flatters both models a little, because a decision that is left out still "
    "feeds the regressors of later ones."
)

# %% [markdown]
# A **posterior predictive check** asks a different question: would data simulated from the fit look like the
# real data? The classic check for a DDM is the *quantile-probability plot*. Sort the decisions into conditions,
# here by how much the player has cooperated so far. For each condition and each choice, plot the quantiles of
# the response time against how often that choice is made. Rare choices lie to the left, and usual ones to the
# right.

# %%
habit = cd.features.compute(train, ["habit"])["habit"][train.complete]
condition = pd.qcut(habit.rank(method="first"), 4, labels=False).rename("condition")
conditions = train.table[["player", "round"]].join(condition, how="inner")


def compute_rt_quantiles(decisions):
    groups = decisions.merge(conditions).groupby(["condition", "choice"])["rt"]
    table = (
        groups.quantile([0.1, 0.5, 0.9])
        .rename_axis(["condition", "choice", "quantile"])
        .reset_index()
    )
    shares = groups.size() / groups.size().groupby("condition").transform("sum")
    return table.join(shares.rename("probability"), on=["condition", "choice"])


# %% tags=["hide-input"]
points = pd.concat(
    compute_rt_quantiles(table).assign(model=name, source=source)
    for name, model_fit in fits.items()
    for source, table in {
        "people": train.table,
        "model": model_fit.sample(train, runs=runs, seed=seed),
    }.items()
).assign(choice=lambda table: table["choice"].map({1: "cooperate", 0: "defect"}))
base = alt.Chart().encode(
    alt.X("probability:Q", title="Probability of the choice").scale(domain=[0, 1]),
    alt.Y("rt:Q", title="Response time (s)"),
    alt.Color("choice:N", title=None).scale(cd.charts.CHOICE_SCALE),
    detail="quantile:N",
)
layers = alt.layer(
    base.mark_line().transform_filter(alt.datum.source == "model"),
    base.mark_point(opacity=1).transform_filter(alt.datum.source == "people"),
    data=points,
)
cd.page.figure(
    layers.facet(alt.Facet("model:N", title=None, sort=list(fits))),
    caption="Quantile-probability plots for Experiment 1. Dots are people and lines are simulated from the fit, "
    "for the 10th, 50th and 90th percentiles from bottom to top.",
    alt="Response time quantiles against choice probability, for people and for two models.",
)

# %% [markdown]
# Look first at how far left and right the lines reach: a model that knows who is playing can be confident. Then
# look at the heights, and at whether the times fall at the right, where people are doing what they always do.
#
# ## The test
#
# Now for Experiment 2: the same people, on a new lattice. Their random effects carry over, and their memories start
# afresh. The paper's model is Table 2 with a 1% lapse, since without one it calls a few real decisions impossible.
# That and fresh random numbers make its scores differ a little from those of earlier chapters.

# %%
test_fits = {"The paper's model": cd.published(lapse=0.01), "Our model": fit}
one_step_losses = {
    name: cd.scoring.compute_decision_losses(model_fit, test)
    for name, model_fit in test_fits.items()
}
replays = {
    name: cd.simulate(model_fit, test.design, runs=runs, seed=seed)
    for name, model_fit in test_fits.items()
}

# %% tags=["hide-input"]
tables = {
    "People": test.table,
    "The paper's agents": replays["The paper's model"],
    "Our agents": replays["Our model"],
}
cd.page.figure(
    cd.charts.games.players(tables, "earnings"),
    caption=f"What {len(test.design.players)} people earned in Madrid's Experiment 2, and what simulated agents earn when they play the "
    "same game against each other. Both kinds of agent were fitted to Experiment 1.",
    alt="Distributions of final earnings for people, the paper's agents and our agents.",
    name="cover",
)
cd.page.figure(
    cd.charts.games.cooperation(tables),
    caption=f"Cooperation by round. Only round 1 is given to the agents; bands hold 95% of {runs} simulated games.",
    alt="Share of cooperators by round, for people and both kinds of agent.",
)

# %% tags=["hide-input"]
scores = pd.DataFrame(
    {
        name: pd.concat(
            [
                one_step_losses[name][["choice", "joint"]].mean(),
                cd.scoring.replay_scores(games, test),
            ]
        )
        for name, games in replays.items()
    }
)
labels = {
    "choice": "Choice log loss (nats)",
    "joint": "Choice and time (nats)",
    "earnings_ks": "Replay: earnings KS",
    "cooperation_rmse": "Replay: error by round (RMSE)",
    "share_sd": f"Replay: SD of shares (people {scores.loc['people_share_sd'].iloc[0]:.3f})",
}
cd.page.table(
    scores.loc[list(labels)].rename(labels), caption="Both models on Experiment 2."
)
published_result, default_result = scores["The paper's model"], scores["Our model"]

# %% [markdown]
# Even a perfect model would not score 0 on a replay, because the real experiment is itself a single noisy game.
# To see how much of the distance is sampling variation, let each simulated game take the place of the people. Each
# has its own posterior draw, so this variation includes our uncertainty about the coefficients.

# %%
games = replays["Our model"]
replicate_scores = pd.DataFrame(
    cd.scoring.replay_scores(
        games[games["run"] != run], replace(test, table=games[games["run"] == run])
    )
    for run in range(runs)
)

# %% tags=["hide-input"]
for column, claim_suffix, description in (
    ("choice", "choices", "choices"),
    ("joint", "times", "choices and times together"),
):
    loss_differences = (
        one_step_losses["The paper's model"][column] - one_step_losses["Our model"][column]
    )
    gain = cd.scoring.mean_interval(
        loss_differences, one_step_losses["Our model"]["player"]
    )
    cd.page.claim(
        f"beyond.model.{claim_suffix}",
        f"Our model predicts Experiment 2's {description} better than the paper's.",
        ours=f"{default_result[column]:.3f} nats against {published_result[column]:.3f}; "
        f"95% interval of the gain {gain.low:.3f} to {gain.high:.3f}",
        holds=gain.low > 0,
    )
for column, claim_suffix, description in (
    ("earnings_ks", "earnings", "earnings"),
    ("cooperation_rmse", "rounds", "course"),
):
    critical_value = replicate_scores[column].quantile(0.95)
    cd.page.claim(
        f"beyond.model.{claim_suffix}",
        f"Playing each other, our agents match the {description} of Experiment 2 to within the sampling variation of one game.",
        ours=f"distance {default_result[column]:.3f}, where chance gives up to {critical_value:.3f}; the paper's agents {published_result[column]:.3f}",
        holds=bool(default_result[column] <= critical_value),
    )
cd.page.claim(
    "beyond.better_model",
    "Agents with a long memory and a character replay Experiment 2 better than the paper's do.",
    ours=f"earnings KS distance {default_result['earnings_ks']:.2f}",
    holds=bool(
        (default_result < published_result)[["earnings_ks", "cooperation_rmse"]].all()
    ),
)
low, high = replicate_scores["people_share_sd"].quantile([0.025, 0.975])
cd.page.claim(
    "beyond.model.variety",
    "Our agents differ from each other as much as the people do.",
    ours=f"SD of cooperation shares {default_result['share_sd']:.3f} ({low:.3f} to {high:.3f} over games); people "
    f"{default_result['people_share_sd']:.3f}; the paper's agents {published_result['share_sd']:.3f}",
    holds=bool(low <= default_result["people_share_sd"] <= high),
)
never_shares = {
    name: (cd.scoring.by_player(table)["share"] == 0).mean()
    for name, table in tables.items()
}
never_by_run = (
    cd.scoring.by_player(games)
    .groupby("run")["share"]
    .agg(lambda shares: (shares == 0).mean())
)
low, high = never_by_run.quantile([0.025, 0.975])
cd.page.claim(
    "beyond.model.defectors",
    "As many of our agents as of the people never cooperate.",
    ours=f"{never_shares['Our agents']:.1%} ({low:.1%} to {high:.1%} over games); people {never_shares['People']:.1%}",
    holds=bool(low <= never_shares["People"] <= high),
    post_hoc=True,
)

# %% [markdown]
# ### Known and new players
#
# How much of that rests on having met these people before? For a new player, `predict` starts from the whole
# distribution of random effects and narrows it with each decision that the player makes.

# %%
losses_by_condition = {
    "Known from Experiment 1": one_step_losses["Our model"],
    "Taken as new": cd.scoring.compute_decision_losses(fit, test, new_players=True),
}

# %% tags=["hide-input"]
rows = [
    (
        name,
        block["round"].mean(),
        *cd.scoring.mean_interval(block["choice"], block["player"]),
    )
    for name, condition_losses in losses_by_condition.items()
    for _, block in condition_losses.groupby((condition_losses["round"] - 2) // 6)
]
cd.page.figure(
    cd.charts.scenarios.response(
        pd.DataFrame(rows, columns=["model", "scenario", "mean", "low", "high"]),
        x="Round",
        y="Choice log loss (nats)",
    ),
    caption="Our model on Experiment 2, in blocks of six rounds, with 95% bootstrap intervals over players.",
    alt="Log loss by round when the players are known and when they are taken as new.",
)
known_player_loss, new_player_loss = (
    condition_losses["choice"].mean() for condition_losses in losses_by_condition.values()
)
cd.page.say(
    f"Overall the loss is {known_player_loss:.3f} for known players and {new_player_loss:.3f} for new ones. See how many rounds it takes "
    "before a new player is predicted as well as a known one."
)

# %% [markdown]
# ## When time runs out
#
# Many experiments stop the clock. A time-out is not missing data: it says that the walk was *still going* at the
# limit. Declare a `time_limit`, and the likelihood of such a decision becomes the probability of taking that
# long. This is called **censoring**. To see why it matters, simulate players whose coefficients we know.

# %%
true_coefficients = {
    "a: intercept": 1.4,
    "v: last_choice": 1.0,
    "v: intercept": -1.0,
    "z: intercept": 0.2,
    "t0: intercept": 0.0,
}
persistence_model = cd.Model(v="last_choice")
lattice_design = cd.Design(train.game, cd.networks.torus(10), rounds=30)
uncensored = cd.as_experiment(
    cd.simulate(
        cd.assumed(persistence_model, true_coefficients), lattice_design, seed=seed
    ),
    lattice_design,
)

censored = replace(
    uncensored, time_limit=uncensored.table["rt"].quantile(1 - censored_share)
)
deleted = replace(censored, time_limit=None)  # now their times are merely missing
treatments = {"Censored": censored, "Deleted": deleted}
recovery_fits = {
    name: cd.page.fit(dataset, model=persistence_model, draws=500, seed=seed, **fit_options)
    for name, dataset in treatments.items()
}

# %% tags=["hide-input"]
true_summary = pd.DataFrame({"mean": true_coefficients, "sd": 0.0})
summaries = {
    name: model_fit.summary().loc[list(true_coefficients)]
    for name, model_fit in recovery_fits.items()
}
cd.page.figure(
    cd.charts.estimates.intervals({"Truth": true_summary, **summaries}, zero=False),
    caption=f"Simulated data with a limit of {censored.time_limit:.1f} s, which cuts off the slowest "
    f"{censored_share:.0%}. Posterior means and 95% intervals.",
    alt="True coefficients beside estimates that censor time-outs and estimates that delete them.",
)
max_z_scores = {
    name: ((estimates["mean"] - true_summary["mean"]) / estimates["sd"]).abs().max()
    for name, estimates in summaries.items()
}
cd.page.claim(
    "beyond.model.censoring",
    "On simulated data, censoring time-outs recovers the coefficients and deleting them does not.",
    ours=f"the worst is {max_z_scores['Censored']:.1f} SDs from the truth when censored, {max_z_scores['Deleted']:.1f} when deleted",
    holds=bool(max_z_scores["Censored"] < 3 < max_z_scores["Deleted"]),
)

# %% [markdown]
# Look at the caution, $a$. Without its slow decisions, the sample seems to come from hastier people.
#
# ## Other games
#
# Nothing in the declaration is particular to Madrid, and its priors scale with the typical response time. Here it
# is refitted to the small lattices of [Montero-Porras et al. (2022)](#cite-montero2022), and to simulated pairs
# who play for other payoffs and answer in about a second.

# %%
fast_coefficients = true_coefficients | {"a: intercept": 0.6, "t0: intercept": -1.2}
pair_design = cd.Design(
    cd.Game(R=3, S=0, T=5, P=1), nx.Graph((2 * i, 2 * i + 1) for i in range(40)), rounds=40
)
pair_fit = cd.assumed(
    replace(persistence_model, by_player=["v"]),
    fast_coefficients,
    spreads=[1],
    game=pair_design.game,
)
other_experiments = [
    cd.page.load("lattice-4x4", last_round=last_round),
    cd.as_experiment(cd.simulate(pair_fit, pair_design, seed=seed), pair_design, "pairs"),
]

# %% tags=["hide-input"]
rows = {}
for experiment in other_experiments:
    simulated_games = cd.simulate(
        fit_approximately(experiment, default_model),
        experiment.design,
        runs=runs,
        seed=seed,
    )
    replay_scores = cd.scoring.replay_scores(simulated_games, experiment)
    rows[experiment.label] = {
        "Median time (s): data": experiment.table["rt"].median(),
        "Median time (s): agents": simulated_games["rt"].median(),
        "Cooperation: data": replay_scores["people_cooperation"],
        "Cooperation: agents": replay_scores["cooperation"],
        "SD of shares: data": replay_scores["people_share_sd"],
        "SD of shares: agents": replay_scores["share_sd"],
    }
cd.page.table(
    pd.DataFrame(rows),
    caption="The same declaration, refitted to each game and replaying it.",
    digits=2,
)

# %% [markdown]
# These are replays of the training data. [The next chapter](52_comparison.ipynb) holds groups out.
#
# ## Summary
#
# - Agents who are copies of one average person cannot play like a population of different people.
# - A model is a declaration: a formula and a link per parameter, and the parameters that differ by player.
# - Choose a model inside the training data, and include a replay in the validation.
# - Partial pooling lets every player be fitted, even one who never cooperates.
# - Judge a replay against the sampling variation of a single game, and censor time-outs instead of deleting them.

# %% [markdown] tags=["book-only"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise: Who are the slow ones?
#
# Predict whether more cautious players also lean towards cooperating. Then check with `fit.effects()`.

# %% [markdown] tags=["solution"]
# **Solution.** Correlate the posterior means. The model takes effects on different parameters to be independent, which pulls these
# correlations towards 0, so a large one would be a reason to extend it.

# %% tags=["solution"]
effects = fit.effects().pivot(index="player", columns="parameter", values="mean")
cd.page.table(effects.corr(), caption="Correlations between players' effects.", digits=2)

# %% [markdown] tags=["exercise"]
# ### Exercise: Add a candidate
#
# Win-stay, lose-shift repeats its move after a good round and switches after a bad one. Write a regressor that is
# +1 when that rule says "cooperate" and −1 otherwise, taking a round as good if at least a quarter of the
# neighbours cooperated. Add it to the drift and score it with `validate_model`. Does it improve the model?

# %% [markdown] tags=["solution"]
# **Solution.** The rule says "cooperate" after cooperating and winning, or after defecting and losing. Differences
# of a few thousandths of a nat count for little: prefer the smaller model.

# %% tags=["solution"]
win_stay = cd.Regressor(
    "rule", lambda _, last: np.where((last.share >= 0.25) == last.choice, 1, -1)
)
extended_model = replace(
    default_model, v=default_model.v + " + rule", regressors=[win_stay]
)
extended_scores = pd.DataFrame(
    {
        "Default": validation_scores.iloc[:, -1],
        "With the rule": validate_model(extended_model),
    }
)
cd.page.table(extended_scores, caption="Validation inside Experiment 1.")

# %% [markdown] tags=["exercise"]
# ### Exercise: New players on the lattice
#
# A policy is usually meant for people whom we have never met. Replay Experiment 2's lattice with agents that the
# fit does not know and no real first round. Which scores suffer, and why?

# %% [markdown] tags=["solution"]
# **Solution.** Plain numbered nodes are new players, who draw new effects in each run. They also open as the
# people of Experiment 1 did, when they were fresh and far more cooperative, and the long memory carries that
# opening forward.

# %% tags=["solution"]
new_player_design = cd.Design(
    test.game, cd.networks.torus(13), test.design.rounds, experience=test.experience
)
new_player_scores = cd.scoring.replay_scores(
    cd.simulate(fit, new_player_design, runs=runs, seed=seed), test
)
cd.page.table(
    pd.DataFrame({"Known": default_result, "New": new_player_scores}).dropna(),
    caption="Replays of Experiment 2.",
)
