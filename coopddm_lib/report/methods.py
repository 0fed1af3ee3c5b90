"""The methods paragraph, computed from the fits."""

import platform
from collections.abc import Sequence
from importlib.metadata import distributions
from itertools import chain

from ..experiment import Experiment
from ..inference.training import prepare_training_data
from ..models import priors
from ..models.fit import Fit
from .formatting import format_count, format_number, join_words
from .sections import Section
from .study import Study

_VARIABILITIES = {
    "sv": "the SD of a normal drift",
    "sz": "the range of a uniform starting point",
    "st0": "the range of a uniform delay from t0",
}
_PACKAGES = ("coopddm", "nutpie", "numba", "numpy", "scipy", "pandas", "arviz-stats")


def describe_methods(study: Study, sections: Sequence[Section]) -> Section:
    """Write the methods: data, exclusions, models, links, priors, sampling and versions.

    Parameters
    ----------
    study : Study
        The experiment and its settings.
    sections : sequence of Section
        The sections whose methods to describe.

    Returns
    -------
    Section
        A paragraph on the data and one on each model, which it saves as ``methods.tex``.
    """
    installed = {name: package.version for name in _PACKAGES for package in distributions(name=name)}
    versions = join_words(map(" ".join, ({"Python": platform.python_version()} | installed).items()))
    groups: list[list[str]] = [[]]
    for section in sections:
        if any(isinstance(content, Fit) for content in section.files.values()):
            groups.append([])
        # Both models contribute the sentences that they share.
        groups[-1] += [sentence for sentence in section.methods if sentence not in chain(*groups)]
    groups[-1].append(f"The analysis used the random seed {study.seed} and {versions}.")
    paragraphs = [" ".join(" ".join(group).split()) for group in groups if group]
    return Section([*paragraphs], files={"methods.tex": "\n\n".join(paragraphs)})


def describe_sampling(fit: Fit) -> str:
    """Return how the posterior of ``fit`` was sampled, with its diagnostics."""
    summary, draw_count = fit.summary(), len(fit.draws["lapse"])
    diagnostics = (
        f"the largest R-hat is {summary['r_hat'].max():.3f} and the smallest bulk effective sample size "
        f"{summary['ess_bulk'].min():,.0f}"
    )
    if "sample_stats" not in fit.idata.children:
        return (
            f"Its {draw_count:,} posterior draws come from the Laplace approximation, corrected by short Hamiltonian "
            f"trajectories and checked for convergence: {diagnostics}."
        )
    diverging = fit.idata["sample_stats"]["diverging"]
    return (
        f"Its posterior was sampled by NUTS, with {draw_count:,} draws in {len(diverging)} chains and "
        f"{format_count(int(diverging.sum()), 'divergence')}; {diagnostics}."
    )


def describe_fit(fit: Fit, name: str, experiment: Experiment) -> list[str]:
    """Return sentences on the likelihood, formulas, links, priors, rows and sampling of ``fit``, called ``name``."""
    model = fit.model
    formulas = []
    for parameter, formula in model.formulas.items():
        fixed = [":".join(map(str, product)) for product in formula.fixed if product]
        terms = ["1" if () in formula.fixed else "0", *fixed, *dict.fromkeys(map(str, formula.random))]
        link = model.links[parameter]
        response = {"v*a": "v·a", "identity": parameter}.get(link, f"{link}({parameter})")
        formulas.append(f"{response} ~ {' + '.join(terms)}")
    varying = [
        f"{name} is {meaning}" for name, meaning in _VARIABILITIES.items() if getattr(model, name) != 0
    ]
    if fit.scales.timed:
        formulas += [
            f"{name} = {value:g}" for name, value in model.fixed_values.items() if value or name == "v"
        ]
        likelihood = (
            "Choices and response times were modelled by a drift-diffusion model with unit noise, cooperation at the "
            "upper boundary, drift v, boundary separation a, relative starting point z and non-decision time t0, mixed "
            f"with lapses: random choices at times that are nearly all uniform up to {fit.scales.window:g} s."
        )
    else:
        likelihood = (
            "Without response times, choices were modelled by logistic regression, with v·a as the log odds."
        )
    return [
        likelihood,
        f"In lme4's notation and with its links, the {name} is: {'; '.join(formulas)}."
        + (f" Between trials, {join_words(varying)}." if varying else ""),
        _describe_priors(fit, experiment),
        f"Rows of the {name}: {' '.join(note for note in fit.notes if _is_about_rows(note))}",
        describe_sampling(fit).replace("Its", f"The {name}'s", 1),
    ]


def _is_about_rows(note: str) -> bool:
    """Return whether a fit's ``note`` counts decisions that were fitted, censored or left out."""
    return note.startswith("Fitted ") or note[0].isdigit()


def _describe_priors(fit: Fit, experiment: Experiment) -> str:
    median_rt = prepare_training_data(experiment, fit.model, fit.scales).observations.compute_median_time()
    intercepts = join_words(
        f"{_format_normal(priors.get_intercept_prior(parameter, link, median_rt))} for {parameter}"
        for parameter, link in fit.model.links.items()
    )
    lapse = f", and the log odds of a lapse {_format_normal(priors.LAPSE_PRIOR)}" * fit.scales.timed
    return (
        f"On the link scales, the priors at the mean covariates were {intercepts} (mean, SD). Slopes had normal "
        f"priors around 0 with {priors.SLOPE_SCALE:g} times that SD per SD of their term, the SDs of random effects "
        f"exponential priors with a mean of {priors.SPREAD_SCALE:g} times their coefficient's prior SD, their "
        f"correlations LKJ({priors.LKJ_SHAPE:g}){lapse}."
    )


def _format_normal(prior: priors.Normal) -> str:
    return f"Normal({format_number(prior.mean, 2)}, {format_number(prior.sd, 2)})"
