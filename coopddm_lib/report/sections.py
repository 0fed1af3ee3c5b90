"""The content of a report. All text is plain, so each output format escapes users' labels in one place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..models.fit import Fit
from ..models.posterior import ConvergenceError


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart of a report.

    Attributes
    ----------
    name : str
        The stem of its files in ``figures/``.
    chart : altair.Chart
        A single or compound chart.
    caption, alt : str
        The caption, and a description for screen readers.
    """

    name: str
    chart: Any
    caption: str
    alt: str


@dataclass(frozen=True, eq=False)
class Table:
    """A table of a report.

    Attributes
    ----------
    name : str
        The stem of its files in ``tables/``.
    frame : pandas.DataFrame
        The cells, formatted as text. The index is not shown.
    caption : str
        The caption.
    """

    name: str
    frame: pd.DataFrame
    caption: str


@dataclass(eq=False)
class Section:
    """The result of one step of a report, in plain text.

    Attributes
    ----------
    items : list
        What to show, in order: a paragraph (``str``), a bulleted list (``list`` of ``str``), a ``Figure`` or a
        ``Table``.
    findings : list of str
        Statements for the summary. Each carries its own caveats.
    methods : list of str
        Sentences for the methods paragraph.
    files : dict
        The ``DataFrame``, ``Fit`` or paragraph to save under each file name.
    """

    items: list[str | list[str] | Figure | Table] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    files: dict[str, pd.DataFrame | Fit | str] = field(default_factory=dict)

    @property
    def figures(self) -> list[Figure]:
        """The figures among ``items``."""
        return [item for item in self.items if isinstance(item, Figure)]


class MissingFitError(Exception):
    """A step needs a fit that failed. The step that made the fit has reported the cause."""


@contextmanager
def build_section(step: str) -> Iterator[Section]:
    """Yield a section to fill. If the data cannot support ``step``, the section records the reason."""
    section = Section()
    try:
        yield section
    except MissingFitError:
        section.items.append(f"Left out: {step}. It needs the fit.")
    except (ValueError, ConvergenceError) as error:
        # The rest of a ConvergenceError advises callers of cd.fit.
        reason = f"{str(error).partition('. ')[0]}." if isinstance(error, ConvergenceError) else error
        section.items.append(statement := f"Left out: {step}. {reason}")
        section.findings.append(statement)
