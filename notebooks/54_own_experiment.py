# %% [markdown]
# # Your own experiment

# %% [markdown] tags=["book-only"]
# You have just run a cooperation experiment. Did your treatment change how people decide, does a drift-diffusion
# model describe them, and what would they do under other rules? One command asks all three:
#
# ```sh
# ./run analyse mine.csv --payoffs 7,0,10,0 --treatment arm
# ```
#
# It runs this chapter on your file, and leaves a report, this notebook, the fits, and figures and tables for a
# manuscript in `mine-report/`. The manual describes [the report](../book/manual/report.md) and
# [the files that it reads](../book/manual/data.md), oTree's and z-Tree's included.
#
# By the end you will be able to read that report, and to say how far to trust it. Read
# [the drift-diffusion model](13_ddm.ipynb) and [a model that can play](51_better_model.ipynb) first, and allow half
# an hour. In place of your data stands the experiment of [Montero-Porras et al. (2022)](#cite-montero2022), in which
# groups of 16 people played their four neighbours on a small lattice. In some sessions they saw their neighbours'
# payoffs: that is the treatment, `payoffs_shown`.

# %% tags=["remove-cell"]
from typing import Literal

# %% tags=["parameters"]
files: list[str] = []  # your data files; with none, the published data set below
dataset = "lattice-4x4"  # a name for cd.load
# R, S, T and P of your files, in points per co-player, or the values of --payoffs
payoffs: list[float] | list[str] = [7.0, 0.0, 10.0, 0.0]
options: dict = {}  # further arguments of cd.read_experiment, such as {"rt_unit": "ms"}
treatment: list[str] | None = None  # the treatment columns; by default found by name
reference: list[str] = []  # the level of each with which the others are compared
model: Literal["best", "paper"] = "best"  # the history model: the book's or the paper's
formulas: dict[str, str] = {}  # formulas of your own, such as {"v": "last_share + age"}
# decisions up to which NUTS samples the main model; None makes it sample both models
nuts_limit: int | None = 20_000
runs = 100  # simulated replicates in each check; fewer if the experiment is very large
seed = 0  # for the splits, the fits and the simulations
save_to: str | None = None  # output directory for the fits, figures and tables

# %% tags=["hide-input"]
import networkx as nx
import pandas as pd

import coopddm_lib as cd

sections, renderer = [], cd.report.FigureRenderer()


def show_list(lines, separator="\n"):
    cd.page.say(separator.join(f"- {cd.page.escape(line)}" for line in lines))


def show_section(section):
    """Display a step of the report, and keep it for the findings and the files."""
    sections.append(section)
    if save_to:
        renderer.submit_section(section)
    for item in section.items:
        match item:
            case cd.report.Figure(chart=chart, caption=caption, alt=alt):
                cd.page.figure(chart, caption=cd.page.escape(caption), alt=alt)
            case cd.report.Table(frame=frame, caption=caption):
                cd.page.table(frame.reset_index(drop=True), caption=cd.page.escape(caption))
            case list():
                show_list(item)
            case str():
                cd.page.say(cd.page.escape(item))


# %% [markdown]
# ## The data

# %% [markdown] tags=["book-only"]
# Check first that what was read is the experiment that was run: the numbers of people and rounds, the payoffs, and
# the unit of time. Any later step that the data cannot support is left out, with the reason.

# %%
if files:
    experiment = cd.report.read_files(files, payoffs, **options)
else:
    experiment = cd.page.load(dataset)
    if treatment is None and dataset == "lattice-4x4":
        treatment = ["payoffs_shown"]
study = cd.report.prepare_study(
    experiment,
    treatment,
    reference=reference,
    model=model,
    formulas=formulas,
    nuts_limit=nuts_limit,
    runs=runs,
    seed=seed,
    call=cd.page.cached,
)
show_section(cd.report.describe_data(study, files))

# %% [markdown]
# ## What people did

# %%
show_section(cd.report.describe_behaviour(study))

# %% [markdown]
# ## The model
#
# The drift-diffusion model (DDM) treats a decision as a noisy walk between two boundaries, one for cooperating and one
# for defecting. The drift *v* is the pull towards cooperation, the boundary separation *a* is caution, the starting
# point *z* is the leaning before any thought, and the non-decision time *t0* is spent on anything else. A *lapse* is
# a guess at a random time, which keeps a stray click from bending the rest.

# %% [markdown] tags=["treatment-only"]
# ## What did the treatment move?
#
# The *treatment model* lets a treatment move all four parameters. By default it has no history terms, so it estimates
# the total effect, including what passes through the co-players' reactions.

# %% [markdown] tags=["book-only"]
# A treatment that is assigned to whole sessions is replicated by the sessions, not by the decisions, so the model gives
# each session a *random effect*. And four parameters are four chances of a false positive, so a parameter counts as
# moved only if its interval excludes zero after a *Bonferroni correction*.

# %% tags=["treatment-only"]
show_section(cd.report.estimate_effects(study))

# %% [markdown] tags=["book-only"]
# The parameters trade off against each other, so the question is asked a second way, by *cross-validation*: which of
# them must the treatment move to predict people whom the model has not seen?

# %% tags=["treatment-only"]
show_section(cd.report.compare_treatment_models(study))

# %% [markdown]
# ## The history model
#
# In the *history model* the parameters depend on who a player is, and on what they have seen and done so far. The
# checks that follow use it.

# %% [markdown] tags=["book-only"]
# It cannot answer the question above. If a treatment raises cooperation, it also raises the cooperation that players
# have just seen, and the history terms take the credit. What is left for the treatment is its *direct effect*.

# %%
show_section(cd.report.summarize_fit(study))

# %% [markdown]
# ## Does it predict?
#
# The history model is fitted again with part of the data held out, and predicts each held-out choice from the rounds
# before it. Its baselines are logistic regressions, which see the same choices and no times. The score is the
# *log loss*: 0 for a perfect forecast and 0.693 for a coin.

# %%
held_out = cd.report.score_held_out(study)
show_section(held_out)

# %% tags=["book-only", "hide-input"]
if held_out.files:
    losses = held_out.files["scores.csv"].set_index("model")["log_loss"]
    cd.page.claim(
        "beyond.own_experiment",
        "Held-out log loss of the model when refitted to another experiment",
        ours=f"{losses['DDM']:.3f}, against {losses.drop('DDM').min():.3f} for the best logistic regression",
    )

# %% [markdown]
# ## What does it miss?
#
# In a *posterior predictive check* the model makes every decision again, each from the real history. If it is right,
# a statistic of the data falls within the range of these *replicates*.

# %%
show_section(cd.report.check_predictions(study))

# %% [markdown]
# ## Can it play the game?
#
# In a *replay* the model's agents take the players' seats, copy their first moves, and from then on see only each
# other, so small errors can accumulate. The agents were fitted to these very people: a match is no proof.

# %%
show_section(cd.report.replay_games(study))

# %% [markdown]
# ## Beside other experiments
#
# One multilevel model of many published experiments forecasts cooperation from a game's rules alone.

# %% [markdown] tags=["book-only"]
# The published experiments that `cd.load` offers are an exception if they are among that model's evidence, as
# `lattice-4x4` is. For them this comparison is no test.

# %%
show_section(cd.report.compare_with_forecast(study))

# %% [markdown]
# ## What if?
#
# A rule that never varied in an experiment cannot be learnt from it. So these forecasts take each rule's effect from the
# published experiments, and only the kind of participants from this one. Use them to choose the next experiment.

# %%
show_section(cd.report.forecast_scenarios(study))

# %% [markdown]
# ## Methods

# %%
show_section(cd.report.describe_methods(study, sections))

# %% tags=["hide-input"]
if save_to:
    cd.report.save_sections(sections, save_to, renderer)
    cd.page.table(cd.report.list_files(sections), caption="Saved with this report.")

# %% [markdown] tags=["findings"]
# ## Findings

# %% tags=["findings", "hide-input"]
show_list([line for section in sections for line in section.findings], "\n\n")

# %% [markdown] tags=["book-only"]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise: A round late
#
# Lab software often stores the number of co-players who cooperated in the round *before*, because that is what the
# screen showed. Read as the same round's, it would put every regressor a round late. Make that mistake on purpose:
# shift `n_cooperating` by a round, keep only the counts, and read the result. Predict first whether the library can
# notice, with no network to check against.

# %% [markdown] tags=["solution"]
# **Solution.** It can. Each cooperator is counted once by each co-player, so in every round the counts must add up to
# the cooperators' numbers of co-players. Shifted counts add up to the round before.

# %% tags=["solution"]
table = study.experiment.table
shifted = table[["session", "player", "round", "choice", "rt", "n_coplayers"]].assign(
    n_cooperating=table.groupby(["session", "player"])["n_cooperating"].shift()
)
notes = cd.read_experiment(shifted, experiment.games[0]).notes
cd.page.say(" ".join(map(cd.page.escape, notes)))

# %% [markdown] tags=["exercise"]
# ### Exercise: The wrong unit
#
# The report's interval for each treatment's cooperation is clustered by the unit to which the treatment was assigned.
# Compute instead the textbook interval, which takes every decision as independent. Predict first which is narrower,
# and by what factor.

# %% [markdown] tags=["solution"]
# **Solution.** One player's decisions resemble each other, and co-players react to each other, so thousands of decisions
# can hold the information of a few sessions. Compare these margins with those of the report.

# %% tags=["solution"]
choices = table.groupby(study.conditions)["choice"]
margins = pd.DataFrame({"Cooperation": choices.mean(), "Margin": 1.96 * choices.sem()})
cd.page.table(
    100 * margins.rename_axis("Condition"),
    caption="Cooperation in per cent, with the 95% margin for independent decisions.",
    digits=1,
)

# %% [markdown] tags=["exercise"]
# ### Exercise: Is a class enough?
#
# A small project. You plan to play this game in a class of 20, in groups of four, for 15 rounds. Simulate that class
# from the fit, fit the simulated data, and compare the intervals with those above. Which terms could your class
# measure? Then run the class, and give its file to `./run analyse`.

# %% [markdown] tags=["solution"]
# **Solution.** Intervals shrink roughly with the square root of the number of decisions, until the prior takes over.
# A term can be measured if the interval from the class is narrow beside the effect itself.

# %% tags=["solution"]
if study.history_fit:
    fit = cd.page.fit(experiment, model=model, seed=seed, approximate=True)
    groups = nx.disjoint_union_all([nx.complete_graph(4)] * 5)
    class_design = cd.Design(experiment.games[0], groups, rounds=15)
    class_games = cd.simulate(fit, class_design, seed=seed)
    class_experiment = cd.as_experiment(class_games, class_design, "class")
    class_fit = cd.page.fit(class_experiment, model=model, seed=seed, approximate=True)
    slopes = [str(term) for term in class_fit.model.terms if term.factors]
    summaries = {
        "The experiment": fit.summary().loc[slopes],
        "A simulated class": class_fit.summary().loc[slopes],
    }
    cd.page.figure(
        cd.charts.estimates.intervals(summaries),
        caption="The same terms, from the experiment and from a simulated class of 20.",
        alt="Pairs of intervals for each coefficient, from the experiment and from the simulated class.",
    )
