"""Numbers, estimates and labels as the plain text of a report."""

import re
from collections.abc import Iterable, Sequence
from math import floor, isfinite, log10
from typing import Any


def format_number(value: float, decimals: int, *, signed: bool = False) -> str:
    """Format ``value`` with a typographic minus, or as a dash if it is missing.

    A ``signed`` value keeps its sign when it rounds to 0, so that an interval's end shows which side it is on.
    """
    return (
        f"{value + 0.0:{'+' if signed else 'z'},.{decimals}f}".replace("-", "−") if isfinite(value) else "–"
    )


def format_estimate(estimate: Any, *, scale: float = 1, unit: str = "", signed: bool = False) -> str:
    """Format the ``mean``, ``low`` and ``high`` of ``estimate`` times ``scale``, to two digits of the width."""
    mean, low, high = (scale * estimate[name] for name in ("mean", "low", "high"))
    if not high > low:
        return format_number(mean, 2 if scale == 1 else 0, signed=signed) + unit
    decimals = min(max(1 - floor(log10(high - low)), 0), 4)
    mean, low, high = (format_number(value, decimals, signed=signed) for value in (mean, low, high))
    return f"{mean}{unit} ({low} to {high})"


def format_count(count: int, noun: str) -> str:
    """Return ``count`` with ``noun``, in the plural unless it is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_range(values: Iterable[float]) -> str:
    """Return the range of ``values``, or their one value."""
    values = list(values)
    return " to ".join(dict.fromkeys(f"{value:,g}" for value in (min(values), max(values))))


def format_payoffs(payoffs: Iterable[float]) -> str:
    """Return R, S, T and P with commas."""
    return ", ".join(f"{payoff:g}".replace("-", "−") for payoff in payoffs)


def quote_label(label: object) -> str:
    """Return a user's ``label`` in quotation marks."""
    return f"“{label}”"


def format_sessions(labels: Sequence[object]) -> str:
    """Return the words for the sessions with these ``labels``."""
    return f"session{'s' * (len(labels) > 1)} {join_words(map(quote_label, labels))}"


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    """Join ``words`` as a list in a sentence."""
    *first, last = words
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def blank_control_characters(text: str) -> str:
    """Replace each control character, which neither XML nor LaTeX accepts, by a space."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)
