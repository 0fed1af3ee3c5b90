"""How a chapter talks to the book: computed prose, figures, tables, claims, data and cached work."""

import html
import os
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from IPython.display import display

from ._validation import validate_count
from .publishing import blocks, cache, ledger

if TYPE_CHECKING:
    import pandas as pd

    from .experiment import Experiment
    from .models.fit import Fit

_MAX_UNWRAPPED_LENGTH = 16  # characters in a table's text cell


def practice() -> bool:
    """True in the practice edition, where synthetic data replace the published data."""
    return bool(os.environ.get("COOPDDM_PRACTICE"))


def full() -> bool:
    """True under ``book --full``, which asks for the papers' own sizes however long they take."""
    return bool(os.environ.get("COOPDDM_FULL"))


def load(name: str, *, last_round: int | None = None) -> Any:
    """A published data set or, in the practice edition, its synthetic substitute.

    Parameters
    ----------
    name : str
        A name that ``cd.load`` accepts, ``"ipd"`` or ``"igt"``.
    last_round : int, optional
        Keep only the rounds up to this one, for a quick trial. It applies to the names of ``cd.load``.

    Returns
    -------
    object
        What ``cd.load`` or ``cd.sequence.load`` returns for ``name``.

    Raises
    ------
    ValueError
        If ``last_round`` is less than 1, or is given for ``"ipd"`` or ``"igt"``.
    """
    if last_round is not None:
        validate_count("last_round", last_round, 1)
    if name in ("ipd", "igt"):
        if last_round is not None:
            raise ValueError(f"last_round applies only to the experiments of cd.load, not to {name!r}.")
        from . import sequence

        return sequence.stand_in(name) if practice() else sequence.load(name)
    from .datasets import catalog

    experiment = catalog.stand_in(name) if practice() else catalog.load(name)
    return experiment if last_round is None else experiment.subset(experiment.table["round"] <= last_round)


def fit(experiment: Experiment, **settings: Any) -> Fit:
    """``cd.fit``, through the cache that all chapters share.

    Parameters
    ----------
    experiment : Experiment
        The decisions to fit.
    **settings
        Keyword arguments of ``cd.fit``. Calls share an entry only if these are identical.

    Returns
    -------
    Fit
        The cached or newly computed fit.
    """
    from .inference import fitting

    return cached(fitting.fit, experiment, **settings)


def cached[Result](function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    """``function(*args, **kwargs)`` for a library function, computed once for all chapters and builds.

    A call that involves the reader's own code is computed every time, since the cache cannot see it change.

    Parameters
    ----------
    function : callable
        A function, class or bound method of the library.
    *args, **kwargs
        Its arguments. Pass seeds as integers: a random generator disables caching.

    Returns
    -------
    object
        The result of the call.
    """
    return cache.call_cached(function, args, kwargs)


def escape(text: object) -> str:
    """Make an id, a label or a file name safe to put in Markdown: it shows as typed, on one line.

    Parameters
    ----------
    text : object
        The value to show, converted with ``str``.

    Returns
    -------
    str
        The text with whitespace collapsed and punctuation replaced by character references.

    Examples
    --------
    >>> cd.page.escape("*a*")
    '&#42;a&#42;'
    """
    return blocks.escape_markdown(str(text))


def say(markdown: str) -> None:
    """Show Markdown, usually an f-string with computed numbers, as part of the prose.

    Parameters
    ----------
    markdown : str
        The text. Pass user-supplied values through ``escape`` first.
    """
    _display_output({"text/markdown": markdown}, kind="prose")


def figure(chart: Any, *, caption: str, alt: str, name: str | None = None) -> None:
    """Show an Altair chart with a Markdown ``caption``, and ``alt`` text for those who cannot see it.

    The front page shows the figure whose ``name`` is ``"cover"``.

    Parameters
    ----------
    chart : altair.Chart
        A single or compound chart.
    caption : str
        Markdown shown below the chart.
    alt : str
        A plain-text description for screen readers.
    name : str, optional
        An identifier for the figure.

    Raises
    ------
    ValueError
        If ``caption`` or ``alt`` is blank.
    """
    from .charts.theme import build_mime_bundle

    if not caption.strip() or not alt.strip():
        raise ValueError("A figure needs a caption and alt text.")
    if practice():
        caption = f"**Simulated practice data.** {caption}"
    spec = chart.to_dict() | {"description": alt}
    _display_output(build_mime_bundle(spec) | {"text/plain": alt}, kind="figure", caption=caption, name=name)
    _display_output({"text/markdown": caption}, kind="caption")


def table(frame: pd.DataFrame, *, caption: str, digits: int = 3) -> None:
    """Show a DataFrame, its cells as plain text, with a Markdown ``caption``.

    Floats get ``digits`` decimals, or fewer if their column needs fewer. An index of row numbers is left out.

    Parameters
    ----------
    frame : pandas.DataFrame
        The rows to show.
    caption : str
        Markdown shown with the table.
    digits : int
        The maximum number of decimals.
    """
    if practice():
        caption = f"**Simulated practice data.** {caption}"
    has_default_index = frame.index.names == [None] and frame.index.dtype.kind == "i"
    formatted = frame.rename_axis(columns=[None] * frame.columns.nlevels)
    if not has_default_index:
        names = [name or " " * level for level, name in enumerate(frame.index.names, start=1)]
        formatted = formatted.reset_index(names=names, allow_duplicates=True)
    formatted, css_classes = formatted.copy(), {}
    for position, (_, column) in enumerate(formatted.items()):
        if column.dtype.kind == "f":
            rounded = column.round(digits) + 0.0  # adding zero turns -0.0 into 0.0
            decimal_count = next(n for n in range(digits + 1) if rounded.round(n).equals(rounded))
            values, template = (rounded, f"{{:,.{decimal_count}f}}") if rounded.any() else (column, "{:.3g}")
            formatted.isetitem(position, values.map(template.format, na_action="ignore"))
        elif css_class := _classify_text_column(column):
            css_classes[position] = f' class="{css_class}"'
    styled = (
        formatted.style.set_uuid("").hide(axis="index").format(na_rep="–", escape="html", precision=digits)
    )
    styled.cell_ids = False
    styled = styled.format_index(lambda label: html.escape(str(label)), axis="columns")
    markup = re.sub(r'<style.*?</style>\s*| id="T_"', "", styled.to_html(), flags=re.DOTALL)
    markup = re.sub(
        r'<(t[dh]) +class="[^"]*\bcol(\d+)"',
        lambda cell: f"<{cell[1]}{css_classes.get(int(cell[2]), '')}",
        markup,
    )
    markup = f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
    _display_output(
        {"text/html": markup, "text/plain": formatted.to_string(index=False)}, kind="table", caption=caption
    )
    _display_output({"text/markdown": caption}, kind="caption")


def claim(
    id: str,
    statement: str,
    *,
    paper: float | str | None = None,
    ours: float | str,
    tolerance: float | None = None,
    holds: bool | None = None,
    kind: ledger.ClaimKind = "result",
    post_hoc: bool = False,
) -> None:
    """Show a claim, in plain text, and enter it in the ledger.

    A published number is reproduced if ``ours`` is within ``tolerance`` of it; any other claim is judged by
    the condition ``holds``. Without ``paper`` it is a finding of this book, and its id starts ``beyond.``.
    Simulated data and changed parameters test nothing that the papers said, so they get no verdict.

    Parameters
    ----------
    id : str
        Unique in the book, such as ``ddm.fig3.ks_test``, ``lstm.fig2`` or ``beyond.lapse``.
    statement : str
        The claim, in plain text.
    paper : float or str, optional
        The published value.
    ours : float or str
        The computed value.
    tolerance : float, optional
        The largest absolute difference that counts as reproduced, in the units of ``paper``.
    holds : bool, optional
        The outcome of the check, in place of ``tolerance``.
    kind : {"result", "check", "measurement"}
        Only a result can count as reproduced. A check is an identity or a test of this book's code, and its
        verdict is "check passed" or "check failed". A measurement is "measured", and no criterion is applied.
    post_hoc : bool
        Mark the criterion as set or changed after the result was known.

    Raises
    ------
    ValueError
        If ``id`` is malformed, or the arguments do not determine a verdict.
    """
    judged = not practice() and not os.environ.get("COOPDDM_CHANGED")
    entry = ledger.evaluate_claim(
        id, statement, paper, ours, tolerance, holds, kind=kind, post_hoc=post_hoc, judged=judged
    )
    _display_output(
        {"text/html": entry.render_html(), "text/plain": f"{statement}: {ours}"},
        kind="claim",
        claim=asdict(entry),
    )


def _classify_text_column(column: pd.Series) -> str | None:
    """Return the CSS class of a column of text, or None if every value is a number or a formatted number."""
    values = column.dropna().astype(str)
    # A number may have one short unit or connective, as in "4.2 s", "3 of 8" and "0.3 (0.1 to 0.5)".
    if values.str.fullmatch(r"(?:[-+−<>≈(\[ ]*\d[\W\d]*(?:[^\W\d]{1,3}[\W\d]*)?|[-–]?)").all():
        return None
    return "long-text" if values.str.len().max() > _MAX_UNWRAPPED_LENGTH else "short-text"


def _display_output(data: dict[str, Any], **metadata: Any) -> None:
    """The notebook shows ``data``. The book reads ``metadata`` to lay it out."""
    display(data, metadata={"coopddm": metadata}, raw=True)
