"""Argument validation and spelling suggestions, shared by every layer."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Any


def validate_count(name: str, value: Any, minimum: int) -> None:
    """Raise ``ValueError`` unless ``value`` is an integer of at least ``minimum``."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def validate_nonnegative(name: str, value: Any) -> None:
    """Raise ``ValueError`` unless ``value`` is a finite number of at least 0."""
    if not (isinstance(value, Real) and 0 <= float(value) < inf):
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}")


def validate_seconds(name: str, value: Any) -> None:
    """Raise ``ValueError`` unless ``value`` is None or a positive, finite duration."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < inf):
        raise ValueError(f"{name} must be a positive number of seconds or None, not {value!r}")


def validate_probability(name: str, value: Any, *, allow_one: bool = True) -> None:
    """Raise ``ValueError`` unless ``value`` is in [0, 1], or in [0, 1) without ``allow_one``."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1) or (value == 1 and not allow_one):
        raise ValueError(
            f"{name} must be a probability from 0 to {'1' if allow_one else 'below 1'}, not {value!r}"
        )


def validate_option(name: str, value: Any, options: Collection[str]) -> None:
    """Raise ``ValueError`` unless ``value`` is one of ``options``."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.{suggest_name(value, options)}")


def suggest_name(name: object, candidates: Iterable[str]) -> str:
    """Return `` Did you mean 'x'?`` for the closest of ``candidates``, ignoring case, or an empty string."""
    by_folded_name = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(str(name).casefold(), by_folded_name, n=1)
    return f" Did you mean {by_folded_name[matches[0]]!r}?" if matches else ""
