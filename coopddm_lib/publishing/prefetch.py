"""Compute a report's later steps into the result cache, while its kernel samples the main model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from .._parallel import count_cores
from ..inference.hamiltonian import MIN_THREADED_ROWS
from ..report.study import Study, fit_model
from .cache import call_cached


def create_prefetch_thread(study: Study) -> Thread | None:
    """Return an unstarted daemon thread for ``prefetch_results``, or None if the fits of ``study`` use every core."""
    if count_cores() > 1 and len(study.experiment.table) < MIN_THREADED_ROWS:
        return Thread(target=prefetch_results, args=[study], name="prefetch", daemon=True)
    return None


def prefetch_results(study: Study) -> None:
    """Cache the slow results that need no fit of the main model, in the order in which the report reads them.

    The cache's locks keep the two processes from computing the same result.
    """
    from ..report.checks import compute_held_out_scores  # deferred to the thread, because it imports Altair
    from ..report.forecasts import compare_with_forecast, forecast_scenarios

    study = replace(study, call=lambda function, /, *args, **kwargs: call_cached(function, args, kwargs))
    steps: list[Callable[[Study], Any]] = [compute_held_out_scores, compare_with_forecast, forecast_scenarios]
    if study.treatment and study.nuts_limit is not None:
        steps.insert(0, lambda study: fit_model(study, study.history_model))
    with threadpool_limits(1, "blas"):  # as in the kernel, so that the results are identical
        for step in steps:
            # A failure is not cached, so the kernel repeats the step and reports it.
            with suppress(Exception):
                step(study)
