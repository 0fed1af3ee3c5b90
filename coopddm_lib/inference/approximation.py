"""The approximate posterior: Laplace draws with a Hamiltonian correction, accepted only if they pass diagnostics."""

import numpy as np
import pandas as pd
import xarray as xr

from ..models.posterior import ConvergenceError, get_summary_links, stack_summary_draws
from .diagnostics import can_extend_chains, compute_diagnostics, find_convergence_failure
from .hamiltonian import CHAIN_COUNT, Corrector

MAX_R_HAT = 1.05
MIN_ESS_SHARE = 0.4  # Of the requested draws. At 1,000 draws a mean's Monte Carlo error is at most 0.05 SD.
MAX_CHAIN_LENGTH = 10_000  # Or four times the requested length, if that is more.


def sample_approximately(corrector: Corrector, draw_count: int) -> tuple[xr.DataTree, pd.DataFrame]:
    """Return at least ``draw_count`` draws with the diagnostics of the summary, or raise ``ConvergenceError``."""
    problem = corrector.laplace.problem
    states = corrector.sample_states(chain_length := draw_count // CHAIN_COUNT)
    min_ess, max_length = MIN_ESS_SHARE * draw_count, max(MAX_CHAIN_LENGTH, 4 * chain_length)
    names = list(get_summary_links(problem.model))
    while True:
        posterior = problem.build_posterior(states)
        diagnostics = compute_diagnostics(stack_summary_draws(problem.model, posterior))
        idata = xr.DataTree.from_dict({"posterior": posterior})
        if not (failure := find_convergence_failure(diagnostics, names, MAX_R_HAT, min_ess)):
            return idata, diagnostics
        if not can_extend_chains(diagnostics, min_ess, states.shape[1], max_length):
            raise ConvergenceError(
                f"The approximation cannot be trusted: {failure}. Sample by NUTS with approximate=False, or try fewer "
                "terms. The error's `idata` has the draws.",
                idata,
            )
        states = np.concatenate(
            [states, corrector.sample_states(max(chain_length, states.shape[1] // 2))], axis=1
        )
