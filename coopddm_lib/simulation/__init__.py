"""Fitted agents that play each other."""

from .comparison import compare
from .conversion import as_experiment
from .games import simulate
from .responses import PayoffError
from .sweeps import sweep

__all__ = ["PayoffError", "as_experiment", "compare", "simulate", "sweep"]
