# %% [markdown]
# # Which model predicts best
#
# This book has followed two papers that never meet. The DDM paper ([Alvarez-Zuzek et al., 2025](#cite-alvarez2025))
# predicts cooperation with a theory of how a decision is made, and needs response times to fit it. The LSTM paper
# ([Lin et al., 2022](#cite-lin2022)) uses a neural network, with no theory and no times. They work on different
# data and keep score in different ways. Which should you use? And is it worth recording the times at all?
#
# In this chapter you will cross the two ideas in one model, score eight models on the same held-out decisions,
# let each of them play, and design a fair test of what response times add. Read
# [tasks and networks](41_tasks.ipynb) and [a model that can play](51_better_model.ipynb) first. Allow 50 minutes.

# %% tags=["parameters"]
units = 32  # in each network's one LSTM layer
epochs = 40  # passes through the training players
members = 3  # networks trained from different random starts, and averaged
groups = 9  # of the nine in the lattice experiment, how many to use
folds = 3  # parts into which those groups are divided, each held out in turn
runs = 20  # simulated games in each replay
last_round: int | None = None  # cuts every experiment short, for a quick trial
approximate = False  # True fits our DDM to Madrid by the Laplace approximation, not NUTS
seed = 1  # of the fits, networks and simulations

# %%
from dataclasses import replace

import numpy as np
import pandas as pd

import coopddm_lib as cd

# %% [markdown]
# ## A network that puts out a DDM
#
# In our DDM, regressors of our own design sum up a player's past, and a formula turns them into $a$, $v$, $z$ and
# $t_0$. An LSTM also sums up the past, in a state $h_t$ that it learns for itself. So let it do the regressors' job:
#
# $$
# \begin{gathered}
# h_t = \mathrm{LSTM}(h_{t-1},\ \text{round } t-1) \\
# (\log a,\ va,\ \operatorname{logit} z,\ \log t_0) \\
# = W\,\mathrm{ReLU}(h_t) + b
# \end{gathered}
# $$
#
# Train it to give high density to the choice that came next *and its time*, under the likelihood that fits every
# other DDM here, with 1% of lapses. We call the result a **neural DDM**. In code, it differs from an LSTM on
# choices by its loss and by one input. Both read the player's last choice and the share of co-players who
# cooperated, and the neural DDM also reads the log of the last response time.

# %%
choice_recipe = cd.sequence.Recipe(
    1, units, epochs, batch=16, learning_rate=0.02, l2=1e-3, anneal=True
)
ddm_recipe = replace(choice_recipe, loss=cd.sequence.ddm_loss)


def train_network(experiment, recipe, reads_times, seed=seed):
    settings = {"reads_times": reads_times, "members": members, "seed": seed}
    ensemble = cd.page.cached(cd.sequence.train_players, experiment, recipe, **settings)
    return ensemble.as_fit()


# %% [markdown]
# `as_fit` makes the network's state the memory of a [regressor](21_regressors.ipynb), and its output that
# regressor's value. From then on it is a fit like any other, which predicts and plays through the same code and
# cannot see the future. Train it on Experiment 1 of [Grujić et al. (2010)](#cite-grujic2010), with the times of
# [Gallotti and Grujić (2019)](#cite-gallotti2019), and watch it follow one player through Experiment 2.

# %%
train = cd.page.load("madrid-exp1", last_round=last_round)
test = cd.page.load("madrid-exp2", last_round=last_round)
predicted = train_network(train, ddm_recipe, reads_times=True).predict(test)

# %% tags=["hide-input"]
switch_counts = test.table.groupby("player")["choice"].agg(
    lambda choices: choices[:8].diff().abs().sum()
)
is_example_player = test.table["player"] == (switch_counts - 2).abs().idxmin()
example_table = predicted[["round", "a", "v", "z", "t0", "p_cooperate"]].assign(
    choice=test.table["choice"].map({0: "defect", 1: "cooperate"}), rt=test.table["rt"]
)
cd.page.table(
    example_table[is_example_player]
    .head(8)
    .rename(columns={"t0": "t₀", "p_cooperate": "P(C)", "rt": "time (s)"}),
    caption="The DDM that the network expects in each round, and what the player then did. Round 1 has no "
    "past to read. See how P(C), the probability of cooperating, answers each choice one row later.",
    digits=2,
)

# %% [markdown]
# > **Note.** The default size and training were the best of about a dozen recipes, the LSTM paper's two layers of
# > five cells among them. They were judged on held-out players of Experiment 1, and fixed before any network met
# > the tests below. Our DDM's formulas came from a much longer search,
# > [with a caveat](51_better_model.ipynb#choose-without-the-test-data) about Experiment 2.
#
# ## The contest
#
# | Model | Knows of the past | Fitted to |
# |---|---|---|
# | Base rate | nothing | choices |
# | Moody cooperation | own and co-players' last moves | choices |
# | Small logistic | those, the player's habit and the round | choices |
# | Large logistic | all the regressors of our DDM's drift | choices |
# | LSTM | what it learns to keep of the moves | choices |
# | Paper's DDM | five rounds of moves, and the last time | choices and times |
# | Our DDM | running summaries of moves and times, and who is playing | choices and times |
# | Neural DDM | what it learns to keep of moves and times | choices and times |

# %%
default_model = cd.MODELS["best"]


def fit_models(experiment, paper_fit, default_fit):
    baselines = cd.baselines(experiment)
    return {
        "Base rate": baselines["Base rate"],
        "Moody cooperation": baselines["Moody conditional cooperation"],
        "Small logistic": baselines["Logistic with history"],
        "Large logistic": cd.logistic(experiment, default_model.v),
        "LSTM": train_network(experiment, choice_recipe, reads_times=False),
        "Paper's DDM": paper_fit,
        "Our DDM": default_fit,
        "Neural DDM": train_network(experiment, ddm_recipe, reads_times=True),
    }


def fit_approximately(experiment, model, **settings):
    return cd.page.fit(
        experiment, model=model, approximate=True, draws=200, seed=seed, **settings
    )


# %% [markdown]
# The first three are [the baselines that we met before](23_accuracy.ipynb#who-will-cooperate), with "logistic with
# history" now called the small logistic.
#
# There are three tests. In two, the models learn from Experiment 1 and meet the same people later: in Experiment 2,
# on a new lattice, and in the control phase, where the neighbours changed in every round. The paper's DDM has its
# published coefficients, and a 1% lapse so that it calls no real decision impossible.

# %%
default_fit = (
    fit_approximately(train, default_model)
    if approximate
    else cd.page.fit(train, seed=seed)
)
madrid_fits = fit_models(train, cd.published(lapse=0.01), default_fit)
control = cd.page.load("madrid-control", last_round=last_round)

# %% [markdown]
# The third test has other people, other payoffs and four neighbours: the nine groups of
# [Montero-Porras et al. (2022)](#cite-montero2022), each on a 4×4 lattice. Every model keeps its form and is
# refitted to some of the groups, to predict the rest, until each group has been held out once: grouped
# **cross-validation**. These many DDM fits use the Laplace approximation, which predicts almost as NUTS does in far
# less time.

# %%
if not 2 <= folds <= groups <= 9:
    raise ValueError(f"Expected 2 <= folds <= groups <= 9, got {folds=} and {groups=}")
lattice = cd.page.load("lattice-4x4", last_round=last_round)
lattice = lattice.subset(pd.factorize(lattice.table["session"])[0] < groups)
fold_indices = pd.factorize(lattice.table["session"])[0] % folds
splits = [
    (lattice.subset(fold_indices != k), lattice.subset(fold_indices == k))
    for k in range(folds)
]
lattice_folds = [
    (
        fit_models(
            training_data,
            fit_approximately(training_data, "paper", lapse=0.01),
            fit_approximately(training_data, default_model),
        ),
        test_data,
    )
    for training_data, test_data in splits
]
test_sets = {
    "Experiment 2": [(madrid_fits, test)],
    "Control": [(madrid_fits, control)],
    "Lattice": lattice_folds,
}

# %% [markdown]
# ## One step ahead
#
# Each model sees the real past and gives a probability for the next choice. We score it by
# [log loss](23_accuracy.ipynb#who-will-cooperate), on which lower is better and a coin toss gets 0.693 nats. A DDM
# can be scored in the same way on the choice and its time together. All are scored on the same decisions, those for
# which this response time and the one before are known.


# %%
def compute_losses(fit, experiment, **options):
    """Return each decision's choice and joint loss, indexed by player and round."""
    decision_losses = cd.scoring.compute_decision_losses(fit, experiment, **options)
    return decision_losses.set_index(["session", "player", "round"])


def score_models(fold_fits):
    """Return a row per decision, and a column per loss and model."""
    return pd.concat(
        pd.concat(
            {name: compute_losses(fit, test_data) for name, fit in fits.items()}, axis=1
        )
        for fits, test_data in fold_fits
    ).swaplevel(axis=1)


scores = {name: score_models(fold_fits) for name, fold_fits in test_sets.items()}

# %% [markdown]
# One person's decisions are alike, so thousands of them are worth far fewer independent ones. Our intervals
# therefore resample whole players, which is called a **cluster bootstrap**.


# %%
def bootstrap_mean(loss):
    players = loss.index.to_frame(index=False)[["session", "player"]]
    return cd.scoring.mean_interval(loss, players)


def bootstrap_columns(columns):
    return pd.DataFrame([bootstrap_mean(columns[name]) for name in columns], list(columns))


# %% tags=["hide-input"]
def format_intervals(tables, number_format=".3f"):
    """Format each table of intervals as one column of text."""
    template = (
        f"{{mean:{number_format}}} ({{low:{number_format}}} to {{high:{number_format}}})"
    )
    columns = {
        name: table.apply(lambda row: template.format(**row), axis=1)
        for name, table in tables.items()
    }
    return pd.DataFrame(columns)


loss_intervals = {
    name: bootstrap_columns(test_losses["choice"]) for name, test_losses in scores.items()
}
sample_sizes = "; ".join(
    f"{name}, {len(test_losses):,}" for name, test_losses in scores.items()
)
cd.page.table(
    format_intervals(loss_intervals).rename_axis("Model"),
    caption=f"Choice log loss in nats, with 95% intervals. Lower is better. Decisions scored: {sample_sizes}.",
)

# %% [markdown]
# Many of those intervals overlap, but that does not make the models equal. Most of their width comes from the
# players: some are easy for every model, and some are hard for all. Subtract two models' losses *decision by
# decision* and that shared part cancels.

# %%
loss_differences = {
    name: bootstrap_columns(
        test_losses["choice"].sub(test_losses["choice", "Our DDM"], axis=0)
    )
    for name, test_losses in scores.items()
}

# %% tags=["hide-input"]
long_memory_models = ["Small logistic", "Large logistic", "LSTM", "Neural DDM"]
cd.page.figure(
    cd.charts.estimates.intervals(
        {
            name: difference.loc[long_memory_models]
            for name, difference in loss_differences.items()
        },
        title="Log loss less our DDM's (nats)",
    ),
    caption="The models with a long memory against our DDM, with paired 95% intervals. Left of the line, a model "
    "predicts choices better than ours.",
    alt="Differences in choice log loss between four models and our DDM, on three tests.",
)


def join_names(names):
    *leading_names, last_name = list(names) or ["none"]
    return f"{', '.join(leading_names)} and {last_name}" if leading_names else last_name


lines = []
for name, test_intervals in loss_intervals.items():
    loss, best_name = scores[name]["choice"], test_intervals["mean"].idxmin()
    excess_losses = bootstrap_columns(
        loss.drop(columns=best_name).sub(loss[best_name], axis=0)
    )
    tied_names = join_names(excess_losses.index[excess_losses["low"] <= 0])
    lines.append(f"- **{name}:** {best_name} leads. Not clearly behind it: {tied_names}.")
mean_losses = pd.DataFrame(
    {name: test_intervals["mean"] for name, test_intervals in loss_intervals.items()}
)
long_memory_losses = mean_losses.loc[[*long_memory_models, "Our DDM"]]
max_loss_range = (long_memory_losses.max() - long_memory_losses.min()).max()
min_margin = (
    mean_losses.loc[["Moody cooperation", "Paper's DDM"]].min() - long_memory_losses.max()
).min()
cd.page.say(
    "\n".join(lines)
    + "\n\nKeep the scale in mind. On no test do the five models with a long memory differ by "
    f"more than {max_loss_range:.3f} nats. The step from the worst of them to the better of moody cooperation and the "
    f"paper's DDM is {min_margin:.3f} or more."
)

# %% tags=["hide-input"]
cd.page.claim(
    "beyond.comparison.memory",
    "On all three tests, every model with a long memory predicts choices better than the paper's DDM and than "
    "moody conditional cooperation.",
    ours=f"by at least {min_margin:.3f} nats; among themselves they differ by at most {max_loss_range:.3f}",
    holds=bool(min_margin > 0),
)
lstm_differences = {
    name: difference.loc["LSTM"] for name, difference in loss_differences.items()
}
cd.page.claim(
    "beyond.comparison.lstm",
    "The LSTM's choice log loss less our DDM's, in nats, on the same held-out decisions.",
    ours="; ".join(
        f"{name}: {difference['mean']:+.3f} ({difference['low']:+.3f} to {difference['high']:+.3f})"
        for name, difference in lstm_differences.items()
    ),
)

# %% [markdown]
# Read the networks' rows with the tests in mind. Madrid asks them to carry what they learnt from beginners over to
# a longer game between veterans, and our formulas were chosen on these very people and are told their experience.
# On the lattice the held-out groups play the same game as the rest, though our DDM's last terms were chosen there too.
#
# ### Choices and times together
#
# Only the three DDMs say *when* a player will answer.

# %% tags=["hide-input"]
ddm_names = ["Paper's DDM", "Our DDM", "Neural DDM"]
joint_intervals = {}
for name, loss_table in scores.items():
    joint_losses = loss_table["joint"][ddm_names]
    paired_column = {
        "Neural less ours": joint_losses["Neural DDM"] - joint_losses["Our DDM"]
    }
    joint_intervals[name] = bootstrap_columns(joint_losses.assign(**paired_column))
cd.page.table(
    format_intervals(joint_intervals).rename_axis("Model"),
    caption="Log loss of the choice and its time, in nats, with 95% intervals. The last row is paired. A density "
    "depends on the unit of time, so compare within a column only.",
)
cd.page.claim(
    "beyond.comparison.joint",
    "The log loss of choice and time, in nats (lower is better). Each test lists three models, in this order: "
    "the paper's DDM, our DDM, the neural DDM.",
    ours="; ".join(
        f"{name}: " + ", ".join(f"{loss:.2f}" for loss in table.loc[ddm_names, "mean"])
        for name, table in joint_intervals.items()
    ),
)

# %% [markdown]
# The neural DDM reads raw rounds, one at a time, and none of our summaries. How near it comes to ours shows how
# much of our handiwork can be learnt from a few thousand decisions. Wherever it does better, our formulas are
# missing something.
#
# ## Let them play
#
# One step ahead, the real past corrects a model in every round. In
# [closed loop](24_earnings.ipynb#let-the-model-play), which the chapters on networks call a roll-out, nothing does.
# Agents *replay* each experiment: they get the real first round and then answer each other, so small errors can
# feed on themselves.


# %%
def simulate_replays(name, fold_fits):
    return pd.concat(
        cd.simulate(fits[name], test_data.design, runs, seed)
        for fits, test_data in fold_fits
    )


experiments = {"Experiment 2": test, "Control": control, "Lattice": lattice}
games = {
    (test_name, name): simulate_replays(name, fold_fits)
    for test_name, fold_fits in test_sets.items()
    for name in madrid_fits
}
closed_loop_scores = pd.DataFrame(
    {
        key: cd.scoring.replay_scores(replay_games, experiments[key[0]])
        for key, replay_games in games.items()
    }
).T

# %% tags=["hide-input"]
columns = {
    "earnings_ks": "Earnings KS",
    "cooperation_rmse": "RMSE by round",
    "share_sd": "SD of shares",
    "cooperation": "Cooperation",
}
for test_name in test_sets:
    table = closed_loop_scores.loc[test_name]
    observed_values = table[["people_share_sd", "people_cooperation"]].iloc[0].to_list()
    table = table[list(columns)].rename(columns=columns)
    table.loc["People"] = [np.nan, np.nan, *observed_values]
    table.insert(0, "Choice", mean_losses[test_name])
    table.insert(1, "With time", joint_intervals[test_name]["mean"])
    cd.page.table(
        table.rename_axis("Model"),
        caption=f"**{test_name}**: the two one-step log losses beside {runs} simulated replays. In the first four "
        "columns lower is better; the last two should match the people's.",
    )

# %% [markdown]
# *Earnings KS* is the [KS distance](24_earnings.ipynb#the-papers-test) between the real and simulated distributions
# of earnings, *RMSE by round* the root mean square error in the curve of cooperation, and *SD of shares* how much
# players differ in how often they cooperate. The real experiment is one noisy game, so
# [even a perfect model](51_better_model.ipynb#the-test) would not score 0, and small differences in these columns
# mean little.

# %% tags=["hide-input"]
plotted_models = ["Our DDM", "LSTM", "Neural DDM"]
cd.page.figure(
    cd.charts.games.cooperation(
        {"People": test.table}
        | {name: games["Experiment 2", name] for name in plotted_models}
    ),
    caption=f"Experiment 2 and three models' simulated replays of it. Bands hold 95% of {runs} games.",
    alt="The share of cooperators by round, for people, our DDM, the LSTM and the neural DDM.",
)
ks_distances = closed_loop_scores["earnings_ks"].unstack(0, sort=False)
cd.page.say(
    "Look at where each curve settles, and at whether the people stay inside its band. The closest earnings come "
    + join_names(
        f"from *{name}* ({test_name})" for test_name, name in ks_distances.idxmin().items()
    )
    + ". Set that beside the one-step leaders: predicting people and standing in for them are different jobs, "
    "and a model should be tested on the one that it is wanted for."
)
control_scores = closed_loop_scores.loc["Control"]
overestimate_count = (
    control_scores["cooperation"] > control_scores["people_cooperation"]
).sum()
cd.page.say(
    "The control phase asks about a game that no model has seen, since none was trained on changing neighbours. "
    f"There, the agents of {overestimate_count} of the {len(control_scores)} models cooperate more than the people did. Shuffling also evens out everyone's "
    "luck with neighbours, so earnings bunch together, and a small error in cooperation makes a large KS."
)
cd.page.claim(
    "beyond.comparison.closed_loop",
    "The KS distance between real and replayed earnings (lower is better). Each test lists four models, in this "
    "order: the paper's DDM, our DDM, the LSTM, the neural DDM.",
    ours="; ".join(
        f"{test_name}: "
        + ", ".join(
            f"{x:.2f}"
            for x in ks_distances.loc[["Paper's DDM", *plotted_models], test_name]
        )
        for test_name in test_sets
    ),
)

# %% [markdown]
# ## Do response times help to predict choices?
#
# The contest cannot say. Our DDM differs from a logistic regression in using times, but also in knowing the
# players, and the paper's DDM differs in its regressors. A fair test, an **ablation**, changes one thing at a
# time, and times can enter in two ways:
#
# - as an **input**: a player who answered quickly last round may be surer, and likelier to do the same again;
# - as a **target** in training: a fast choice suggests a stronger drift than a slow one, so each decision might
#   teach the model more.
#
# That makes four versions of a model. We build them twice, from formulas and from networks. The formulas all share
# the large logistic's regressors and have no random effects. The networks all have the same LSTM layer, with
# the same starting weights.

# %%
rt_formula = default_model.v + " + (pace + recent_pace) * last_choice"
pooled_model = replace(default_model, by_player=[])
no_rt_input_model = replace(
    pooled_model,
    a="inexperience + last_choice + habit + conviction + never_cooperated",
    st0="1",
)


def fit_ablations(experiment, fits):
    return {
        "formulas: neither": fits["Large logistic"],
        "formulas: input": cd.logistic(experiment, rt_formula),
        "formulas: target": fit_approximately(experiment, no_rt_input_model),
        "formulas: both": fit_approximately(
            experiment, replace(pooled_model, v=rt_formula)
        ),
        "networks: neither": fits["LSTM"],
        "networks: input": train_network(experiment, choice_recipe, reads_times=True),
        "networks: target": train_network(experiment, ddm_recipe, reads_times=False),
        "networks: both": fits["Neural DDM"],
    }


# %% [markdown]
# `pace` and `recent_pace` are running means of the player's log response time. Multiplying them by the last choice
# lets a quick answer mean "the same again", whichever it was; of four such formulas, this one did best inside
# Experiment 1. `no_rt_input_model` is fitted to times, but none of its regressors remembers one.

# %%
madrid_ablations = fit_ablations(train, madrid_fits)
ablation_sets = {
    "Experiment 2": [(madrid_ablations, test)],
    "Control": [(madrid_ablations, control)],
    "Lattice": [
        (fit_ablations(training_data, fits), test_data)
        for (training_data, test_data), (fits, _) in zip(splits, lattice_folds, strict=True)
    ],
}


def subtract_reference_loss(loss):
    """Subtract from each version's loss that of the version without times."""
    names = [name for name in loss if "neither" not in name]
    return {name: loss[name] - loss[name.split(":")[0] + ": neither"] for name in names}


rt_effects = {
    name: bootstrap_columns(subtract_reference_loss(score_models(fold_fits)["choice"]))
    for name, fold_fits in ablation_sets.items()
}

# %% tags=["hide-input"]
cd.page.figure(
    cd.charts.estimates.intervals(rt_effects, title="Change in log loss (nats)"),
    caption="What response times do to the choice log loss, as an input, as a target or as both, with paired 95% "
    "intervals. Left of the line, times help. Each panel has its own scale.",
    alt="Changes in choice log loss from using response times, for formulas and networks on three tests.",
)
all_effects = pd.concat(rt_effects, names=["test", "version"])
max_rt_gains = all_effects["mean"].groupby("test", sort=False).min().clip(upper=0).abs()
history_gains = mean_losses.loc["Base rate"] - mean_losses.loc["Large logistic"]
relative_gain = (max_rt_gains / history_gains).max()


def describe_effect_counts(suffix):
    version_rows = all_effects[
        all_effects.index.get_level_values("version").str.endswith(suffix)
    ]
    gain_count = (version_rows["high"] < 0).sum()
    loss_count = (version_rows["low"] > 0).sum()
    return f"a clear gain in {gain_count or 'none'} of {len(version_rows)} comparisons, a clear loss in {loss_count or 'none'}"


cd.page.say(
    f"**{'Times help only a little' if relative_gain < 0.1 else 'Times help'}.** The largest gain anywhere is "
    f"{max_rt_gains.max():.3f} nats. Past *moves* take {history_gains.min():.2f} to {history_gains.max():.2f} nats off the "
    f"base rate's loss, and on no test do times add more than {relative_gain:.0%} to that. Counting the intervals that "
    "leave out zero:\n\n"
    f"- **As an input:** {describe_effect_counts('input')}.\n"
    f"- **As a target:** {describe_effect_counts('target')}.\n"
    f"- **As both:** {describe_effect_counts('both')}."
)
cd.page.claim(
    "beyond.comparison.times",
    "Response times add little to the prediction of choices: under a tenth of what past moves give.",
    ours=f"with times, log loss changes by {all_effects['mean'].min():+.3f} to {all_effects['mean'].max():+.3f} nats over "
    f"{len(all_effects)} like-for-like comparisons; the best gain is {relative_gain:.0%} of that from moves",
    holds=bool(relative_gain < 0.1),
)

# %% [markdown]
# More information can do harm, in two ways. A DDM must explain choices and times with the same four parameters,
# and where it cannot fit both, it gives up a little on choices. And people speed up with practice, so a time that
# meant "sure" in training may be ordinary later.
#
# These intervals cover the sampling variation among players. They leave out the variation between training seeds, which
# an exercise measures, and they take neighbours as independent, which they are not quite.
#
# ### Knowing the players
#
# One difference is left. In both Madrid tests our DDM has met every player before, and carries their random effects
# over from Experiment 1. No other model is told who is playing. We can take that away in two steps: treat the
# players as new, so that their effects must be learnt as they play, or fit the same formulas with no random
# effects.

# %%
pooled_fit = fit_approximately(train, pooled_model)


def compute_random_effect_changes(experiment):
    pooled_losses = compute_losses(pooled_fit, experiment)["choice"]
    return {
        "Known players": compute_losses(default_fit, experiment)["choice"] - pooled_losses,
        "New players": compute_losses(default_fit, experiment, new_players=True)["choice"]
        - pooled_losses,
    }


random_effect_changes = {
    name: bootstrap_columns(compute_random_effect_changes(experiments[name]))
    for name in ["Experiment 2", "Control"]
}

# %% tags=["hide-input"]
cd.page.table(
    format_intervals(random_effect_changes, "+.3f").rename_axis("Our DDM"),
    caption="Choice log loss with random effects less that without, in nats, with paired 95% intervals. "
    "Below zero, the effects help.",
)
known_player_changes = pd.concat(random_effect_changes).xs("Known players", level=1)
cd.page.say(
    f"Knowing the players changes the loss by {join_names(f'{x:+.3f}' for x in known_player_changes['mean'])} nats. "
    + (
        "So some of our DDM's score comes from knowing the players, and should not be put down to times."
        if (known_player_changes["high"] < 0).any()
        else "That is no clear help: a long memory of a player's moves already says who they are."
    )
)

# %% [markdown]
# ## Summary
#
# - Compare models on the same held-out decisions, subtract their losses decision by decision, and resample players.
# - A network can put out a DDM's parameters and train on its likelihood. As a regressor with a long memory, it
#   predicts and plays like any other model.
# - Score one step ahead *and* in closed loop, on more than one data set. The rankings need not agree.
# - To learn what one ingredient adds, run an ablation: compare models that differ in nothing else.
# - If choices are all that you want, start from a logistic regression with a long memory, and make anything grander
#   beat it. A DDM earns its keep where time is part of the question, as it is under
#   [a deadline](33_time_pressure.ipynb).
#
# Next we put a model to work, in [designing an intervention](53_planner.ipynb).

# %% [markdown] tags=["book-only"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise: Variation between seeds
#
# Train the LSTM again with two other seeds, and score it on Experiment 2. Which of the differences between networks
# in this chapter are larger than the differences between seeds?

# %% [markdown] tags=["solution"]
# **Solution.** Distrust any effect that is not well beyond the range of these numbers, whatever its interval says.
# More `members` narrow the range.

# %% tags=["solution"]
reseeded_fits = [
    train_network(train, choice_recipe, False, seed=seed + k) for k in range(3)
]
print(
    *(f"{compute_losses(fit, test)['choice'].mean():.4f}" for fit in reseeded_fits),
    sep=", ",
)

# %% [markdown] tags=["exercise"]
# ### Exercise: Two heads
#
# Average the probabilities of our DDM and the LSTM, to make an *ensemble*. Predict whether it can score worse than
# both, and whether it can score better than both. Then try it on Experiment 2.

# %% [markdown] tags=["solution"]
# **Solution.** Log loss is convex, so the average never does worse than the mean of the two losses. It can beat both
# if they err on different decisions. A loss is minus the log of a probability, so the losses are all that we need.

# %% tags=["solution"]
ensemble_losses = scores["Experiment 2"]["choice"][["Our DDM", "LSTM"]]
ensemble_losses = ensemble_losses.assign(
    Average=-np.log(np.exp(-ensemble_losses).mean(axis=1))
)
cd.page.table(
    bootstrap_columns(ensemble_losses.sub(ensemble_losses["Our DDM"], axis=0)).iloc[1:],
    caption="Choice log loss on Experiment 2, less our DDM's.",
)

# %% [markdown] tags=["exercise"]
# ### Exercise: A stopwatch behind the screen
#
# Suppose that you can see how long a player took in *this* round, but not what they chose. Use our DDM to turn that
# time into a probability of cooperating. Does it help in the training data? And in Experiment 2?

# %% [markdown] tags=["solution"]
# **Solution.** By Bayes' rule, the probability of the real choice is its density at that time, over the sum of both
# choices' densities. A walk that starts midway has the same distribution of times at either boundary, so all that a
# DDM can learn from the stopwatch comes through $z$, lapses aside. Where the stopwatch makes the score worse, the
# link between speed and choice that the model learnt does not hold. Either way this is no forecast, since the time
# is not known until the choice is.

# %% tags=["solution"]
lapse, window = default_fit.draws["lapse"].mean(), default_fit.scales.window
tail = default_fit.scales.lapse_tail
for experiment in train, test:
    rows = experiment.table[experiment.complete]
    predictions = default_fit.predict(experiment)[experiment.complete]
    other_log_density = cd.ddm.logpdf(
        rows["rt"], 1 - rows["choice"], **predictions[["v", "a", "z", "t0", "st0"]]
    )
    lapse_density = np.where(
        rows["rt"] <= window, (1 - tail) / window, tail * window / rows["rt"] ** 2
    )
    other_density = (1 - lapse) * np.exp(other_log_density) + lapse / 2 * lapse_density
    loss_given_rt = np.log1p(other_density / np.exp(predictions["log_density"])).mean()
    marginal_loss = compute_losses(default_fit, experiment)["choice"].mean()
    print(f"{experiment.label}: {marginal_loss:.3f} nats without, {loss_given_rt:.3f} with")
